#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: observe
short_description: Read a node's facts and receipts for the planner
description:
  - The first step of a run. Its action takes O(request) from the settings, and keeps the answer on the controller.
  - Outside check mode, it brings the logbook of a node that gpufabric manages up to date.
  - A node that cannot be read does not fail here; it is named in the report.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  again:
    description: Look again within a run, and only if a role has run on the node since the last look.
    type: bool
    default: false
  after:
    description: With O(again) and any value, look only if a role of the early turns has changed the facts.
    type: str
  request:
    description: What to look at. The action fills it in.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Observe
  become: true
  gpufabric.stack.internal.observe:
"""

RETURN = r"""
# The answer is kept for M(gpufabric.stack.internal.plan).
"""

import json
import os

from ansible.module_utils.basic import AnsibleModule

from ...module_utils._operations.observe.node import observe


def main() -> None:
    options = {
        "again": {"type": "bool", "default": False},
        "after": {"type": "str"},
        "request": {"type": "dict", "default": {}},
    }
    module = AnsibleModule(options, supports_check_mode=True)
    os.umask(0o022)  # a note may be the first thing in its folder, which every user must be able to read
    module.exit_json(answer=json.dumps(observe(**module.params["request"])))


if __name__ == "__main__":
    main()
