#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_gate
short_description: Decide whether a staged change goes on
description:
  - For gpufabric's own plays. Runs on the controller, and changes nothing on the node.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  gate:
    description:
      - V(start) runs once for each batch, and counts the failures so far.
      - V(idle) waits for a drained node's jobs, and observes it again. V(healthy) probes it after the change.
    type: str
    required: true
    choices: [start, idle, healthy]
"""

EXAMPLES = r"""
- name: Check that the node is healthy
  become: true
  gpufabric.stack.internal.rollout_gate:
    gate: healthy
"""

RETURN = r"""
open:
  description: Whether to go on.
  returned: for start and healthy
  type: bool
drains:
  description: The nodes of the batch whose change disturbs jobs.
  returned: for start
  type: list
  elements: str
"""
