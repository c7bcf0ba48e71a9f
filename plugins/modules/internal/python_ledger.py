#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: python_ledger
short_description: Note which packages an environment has before a role adds to it
description:
  - M(gpufabric.stack.internal.receipt) then records the new ones as gpufabric's. An uninstall removes no others.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  component:
    description: The component whose role is about to run.
    type: str
    required: true
  environment:
    description: The C(executable), C(site_packages) and C(uid) of the environment.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Note the packages
  become: true
  gpufabric.stack.internal.python_ledger:
    component: extras
    environment: "{{ step.ledger }}"
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._python.ledger import note_before
from ...module_utils._runtime.context import run_module


def main() -> None:
    options = {"component": {"type": "str", "required": True}, "environment": {"type": "dict", "required": True}}
    run_module(options, note_before)


if __name__ == "__main__":
    main()
