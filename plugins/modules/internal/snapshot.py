#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: snapshot
short_description: Save the files that a node's facts are read from
description:
  - Writes the tree C(snapshots/HOST) in C(gpufabric_report_dir) on the controller, and changes nothing on the node.
  - M(gpufabric.stack.gpu_facts) reads that tree with its option C(sysroot).
  - Of files that may hold secrets, only the lines that the facts use are saved.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  request:
    description: For the action's own use.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Save a snapshot
  become: true
  gpufabric.stack.internal.snapshot:
"""

RETURN = r"""
path:
  description: The tree.
  returned: success
  type: str
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ...module_utils._operations.snapshot import take_snapshot


def main() -> None:
    module = AnsibleModule({"request": {"type": "dict", "default": {}}}, supports_check_mode=True)
    module.exit_json(answer=json.dumps(take_snapshot("/", timeout=60)))


if __name__ == "__main__":
    main()
