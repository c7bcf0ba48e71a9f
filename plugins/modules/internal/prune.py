#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: prune
short_description: Remove a component's old versions
description:
  - Removes releases, artifacts, build folders and logs beyond C(gpufabric_keep_versions).
  - The current and previous versions always stay, and so does an NVSHMEM that one of them links.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
options:
  component:
    description: The component.
    type: str
  request:
    description: Filled in by the action plugin.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Prune
  become: true
  gpufabric.stack.internal.prune:
    component: deepep
"""

RETURN = r"""
# Only the common return values.
"""

from ansible.module_utils.basic import AnsibleModule

from ...module_utils._operations.undo.prune import prune
from ...module_utils._operations.undo.request import answer


def main() -> None:
    options = {"component": {"type": "str"}, "request": {"type": "dict", "default": {}}}
    module = AnsibleModule(options, supports_check_mode=True)
    module.exit_json(answer=answer(prune, module.params["request"], module.check_mode))


if __name__ == "__main__":
    main()
