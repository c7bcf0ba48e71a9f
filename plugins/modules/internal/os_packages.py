#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: os_packages
short_description: Install OS packages without touching the GPU driver
description:
  - Installs the missing packages with apt, and reinstalls those that have lost files. Whole ones are never upgraded.
  - Simulates first, and refuses a transaction that would remove a package or change a driver, toolkit or vendor stack.
  - Waits for the package lock. Succeeds when apt fails for an unrelated reason and all the packages are there.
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
"""

EXAMPLES = r"""
- name: Install the verbs headers
  gpufabric.stack.internal.os_packages:
    names: [libibverbs-dev]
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

from ...module_utils._os_packages.manager import ensure_packages
from ...module_utils._runtime.context import run_module


def main() -> None:
    run_module({"names": {"type": "list", "elements": "str", "required": True}}, ensure_packages)


if __name__ == "__main__":
    main()
