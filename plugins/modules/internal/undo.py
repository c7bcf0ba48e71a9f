#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: undo
short_description: Preview or carry out a rollback or an uninstall
description:
  - A step of C(rollback.yml) and C(uninstall.yml). It works from what is on the node, and downloads nothing.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
options:
  turn:
    description: Do the work if M(gpufabric.stack.internal.undo_plan) gave the node this turn. Unset, only preview it.
    type: int
  request:
    description: Filled in by the action plugin.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Preview
  become: true
  gpufabric.stack.internal.undo:
"""

RETURN = r"""
# Only the common return values.
"""

from ansible.module_utils.basic import AnsibleModule

from ...module_utils._operations.undo.request import answer
from ...module_utils._operations.undo.serve import undo


def main() -> None:
    module = AnsibleModule(
        {"turn": {"type": "int"}, "request": {"type": "dict", "default": {}}}, supports_check_mode=True
    )
    module.exit_json(answer=answer(undo, module.params["request"], module.check_mode))


if __name__ == "__main__":
    main()
