#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: python_environment
short_description: Make or prepare the target Python environment
description:
  - With O(torch), makes a virtual environment with that torch, or repairs it.
  - Without, leaves the environment's torch alone.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
  - gpufabric.stack._attributes.sharing
options:
  python:
    description: The interpreter.
    type: path
    required: true
  uv:
    description: The source of uv's wheel.
    type: dict
    required: true
  torch:
    description: The C(version) of torch, other C(packages), and the C(index_url) if it is not the usual one.
    type: dict
  nccl:
    description: The C(project) and C(version) of an NCCL wheel to install over the one that torch pins.
    type: dict
  move:
    description: The folder C(source) of receipts that the environment takes over, and their C(components).
    type: dict
  registration:
    description: Files, with their text, that record this node as a user of a shared environment.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Make an environment with torch
  become: true
  gpufabric.stack.internal.python_environment:
    python: /opt/gpufabric/venv/bin/python
    uv: "{{ step.uv }}"
    torch: {version: 2.14.1, packages: [numpy], index_url: null}
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._components.python_env.environment import ensure_environment
from ...module_utils._runtime.context import SHARING_OPTIONS, run_module


def main() -> None:
    options = {
        "python": {"type": "path", "required": True},
        "uv": {"type": "dict", "required": True},
        "torch": {"type": "dict"},
        "nccl": {"type": "dict"},
        "move": {"type": "dict"},
        "registration": {"type": "dict", "default": {}},
        **SHARING_OPTIONS,
    }
    run_module(options, ensure_environment)


if __name__ == "__main__":
    main()
