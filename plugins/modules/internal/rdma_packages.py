#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: rdma_packages
short_description: Install the RDMA packages without renaming the devices
description:
  - Installs them as M(gpufabric.stack.internal.os_packages) does.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  names:
    description: The packages.
    type: list
    elements: str
    required: true
  keep_names:
    description: First mask the udev rule of rdma-core that renames the devices at the next boot.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Install the RDMA packages
  become: true
  gpufabric.stack.internal.rdma_packages:
    names: [rdma-core]
"""

RETURN = r"""
installed:
  description: The packages that were missing.
  returned: success
  type: list
  elements: str
reinstalled:
  description: The packages that had lost files.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._components.rdma.install import install_rdma
from ...module_utils._runtime.context import run_module


def main() -> None:
    names = {"type": "list", "elements": "str", "required": True}
    run_module({"names": names, "keep_names": {"type": "bool", "default": True}}, install_rdma)


if __name__ == "__main__":
    main()
