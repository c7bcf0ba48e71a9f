#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: fabric_plan
short_description: Pair the nodes for the fabric test, and judge the results
description:
  - Runs on the controller, once for the fleet.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  step:
    description:
      - V(begin) matches the surveyed nodes' rails.
      - V(pair) takes in the last round's results, and pairs the next.
      - V(judge) names the ports at fault, for M(gpufabric.stack.internal.report).
    type: str
    choices: [begin, pair, judge]
    required: true
"""

EXAMPLES = r"""
- name: Pair the nodes
  run_once: true
  gpufabric.stack.internal.fabric_plan:
    step: pair
"""

RETURN = r"""
rounds:
  description: The most rounds that the test can take.
  returned: when O(step=begin)
  type: int
pairs:
  description: How many pairs this round has.
  returned: when O(step=pair)
  type: int
"""
