#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: prove_step
short_description: Do a node's part in one step of a test with real traffic
description:
  - A node that has no part in the step is not contacted. One that fails leaves the test, and stops no other.
author: The gpufabric maintainers (!UNKNOWN)
attributes:
  check_mode:
    description: Surveys the node, and sends no traffic.
    support: full
options:
  step:
    description:
      - V(survey) chooses the node's tests, and finds its address, perftest and the job's user.
      - V(serve) starts this round's servers, and V(send) its clients or ranks.
      - V(collect) waits for those, and V(stop) ends the servers.
    type: str
    choices: [survey, serve, send, collect, stop]
    required: true
"""

EXAMPLES = r"""
- name: Start the servers
  become: true
  gpufabric.stack.internal.prove_step:
    step: serve
"""

RETURN = r"""
# The answer is kept for M(gpufabric.stack.internal.prove_plan).
"""
