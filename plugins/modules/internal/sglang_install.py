#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: sglang_install
short_description: Install SGLang from a checkout, with its built kernels
description:
  - Builds SGLang's wheel from a copy of the checkout, stages it with the kernels and its dependencies, and loads them.
  - Only then rewrites the one C(.pth) file that names the version in use.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
  - gpufabric.stack._attributes.sharing
options:
  package:
    description: The C(checkout), its C(extras) and the kernels' C(artifact), as the planner gives them.
    type: dict
    required: true
  environment:
    description: The C(executable), C(site_packages) and C(uid) of the environment, and the source of C(uv).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Install SGLang
  become: true
  gpufabric.stack.internal.sglang_install:
    package: "{{ step.package }}"
    environment: "{{ step.environment }}"
"""

RETURN = r"""
path:
  description: The folder that holds this version.
  returned: success
  type: str
"""

from ...module_utils._components.sglang_rocm.install import ensure_sglang
from ...module_utils._runtime.context import SHARING_OPTIONS, run_module


def main() -> None:
    options = {
        "package": {"type": "dict", "required": True},
        "environment": {"type": "dict", "required": True},
        **SHARING_OPTIONS,
    }
    run_module(options, ensure_sglang)


if __name__ == "__main__":
    main()
