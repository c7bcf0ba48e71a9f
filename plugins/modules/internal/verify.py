#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: verify
short_description: Run the live probes on a node
description:
  - Probes peer access and the RDMA devices.
  - Its action takes O(request) from the plan, and keeps the answer for the report.
  - Moves no data on a busy node.
  - In a run that applies, it also notes on the node since when work has been deferred.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  request:
    description: Which probes to run. The action fills it in.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Verify
  become: true
  gpufabric.stack.internal.verify:
"""

RETURN = r"""
# The answer is kept for M(gpufabric.stack.internal.report).
"""

import json
import os

from ansible.module_utils.basic import AnsibleModule

from ...module_utils._operations.verify import verify


def main() -> None:
    module = AnsibleModule({"request": {"type": "dict", "default": {}}}, supports_check_mode=True)
    os.umask(0o022)  # a note may be the first thing in its folder, which every user must be able to read
    module.exit_json(answer=json.dumps(verify(**module.params["request"])))


if __name__ == "__main__":
    main()
