#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: prove_plan
short_description: Group the nodes for the tests with real traffic, and judge the results
description:
  - Runs on the controller, once for the fleet.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  step:
    description:
      - V(begin) puts the surveyed nodes' tests in order.
      - V(pair) takes in the last round's results, and plans the next.
      - V(judge) names the nodes at fault, for M(gpufabric.stack.internal.report).
    type: str
    choices: [begin, pair, judge]
    required: true
"""

EXAMPLES = r"""
- name: Pair the nodes
  run_once: true
  gpufabric.stack.internal.prove_plan:
    step: pair
"""

RETURN = r"""
rounds:
  description: The most rounds that the fabric test can take.
  returned: when O(step=begin)
  type: int
pairs:
  description: How many groups of nodes this round has. None means that the tests are over.
  returned: when O(step=pair)
  type: int
test:
  description: The round's test.
  returned: when O(step=pair)
  type: str
servers:
  description: Whether the round needs the steps V(serve) and V(stop).
  returned: when O(step=pair)
  type: bool
"""
