#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: aiter_kernels
short_description: Look after the kernels that AITER compiles at run time
description:
  - Clears kernels that are stale, and removes the locks of builds that were killed.
  - Runs a warm-up script once. Its failure is recorded under the prefix, and does not fail the module.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  kernels:
    description: AITER's C(package) folder, more JIT C(folders), what kernels must be C(built_for), and whether to
      C(clear) them regardless, as the planner gives them.
    type: dict
    required: true
  warmup:
    description: The C(script) and how to run it, as the planner gives them.
    type: dict
"""

EXAMPLES = r"""
- name: Clear stale kernels
  become: true
  gpufabric.stack.internal.aiter_kernels:
    kernels: "{{ step.kernels }}"
"""

RETURN = r"""
"""

from ...module_utils._components.aiter.kernels import ensure_kernels
from ...module_utils._runtime.context import run_module


def main() -> None:
    run_module({"kernels": {"type": "dict", "required": True}, "warmup": {"type": "dict"}}, ensure_kernels)


if __name__ == "__main__":
    main()
