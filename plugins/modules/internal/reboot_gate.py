#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: reboot_gate
short_description: Decide whether a node's reboot may go on
description:
  - A gate that stays shut leaves its reason for the report.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  gate:
    description:
      - V(start) is shut for the controller's own machine, and once the rollout has stopped.
      - V(idle) waits for a drained node's jobs, and is shut while any runs.
      - V(healthy) observes and probes the node again, and fails if it is not well.
    type: str
    choices: [start, idle, healthy]
    required: true
"""

EXAMPLES = r"""
- name: Wait until the node is idle
  gpufabric.stack.internal.reboot_gate:
    gate: idle
"""

RETURN = r"""
open:
  description: Whether to go on.
  returned: always
  type: bool
"""
