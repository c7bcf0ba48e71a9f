#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: python_package
short_description: Install a built wheel after proving it
description:
  - Unpacks the artifact's wheel beside the previous version, as the environment's owner, and inspects and loads it.
  - Only then rewrites the one C(.pth) file that names the version in use.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
  - gpufabric.stack._attributes.sharing
options:
  package:
    description: The C(component), its C(artifact), and the C(proof) that it must pass, as the planner gives them.
    type: dict
    required: true
  environment:
    description: The C(executable), C(site_packages) and C(uid) of the environment, and the source of C(uv).
    type: dict
    required: true
  phase:
    description: Where the nodes of a shared environment switch one by one, V(stage) only puts the release beside the
      others, and V(select) switches this node to it.
    type: str
    choices: [all, stage, select]
    default: all
"""

EXAMPLES = r"""
- name: Install DeepEP
  become: true
  gpufabric.stack.internal.python_package:
    package: "{{ step.package }}"
    environment: "{{ step.environment }}"
"""

RETURN = r"""
path:
  description: The folder that holds this version.
  returned: success
  type: str
"""

from ...module_utils._operations.package import install_package
from ...module_utils._runtime.context import SHARING_OPTIONS, run_module


def main() -> None:
    options = {
        "package": {"type": "dict", "required": True},
        "environment": {"type": "dict", "required": True},
        "phase": {"type": "str", "choices": ["all", "stage", "select"], "default": "all"},
        **SHARING_OPTIONS,
    }
    run_module(options, install_package)


if __name__ == "__main__":
    main()
