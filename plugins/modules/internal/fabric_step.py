#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: fabric_step
short_description: Do a node's part in one step of the fabric test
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
      - V(survey) finds perftest and the node's address.
      - V(serve) starts this round's servers, and V(send) its clients.
      - V(collect) waits for the clients, and V(stop) ends the servers.
    type: str
    choices: [survey, serve, send, collect, stop]
    required: true
"""

EXAMPLES = r"""
- name: Start the servers
  become: true
  gpufabric.stack.internal.fabric_step:
    step: serve
"""

RETURN = r"""
# The answer is kept for M(gpufabric.stack.internal.fabric_plan).
"""
