#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Decide what each observed node needs
description:
  - Runs on the controller, once for the fleet. Roles read their part with P(gpufabric.stack.step#lookup).
  - Writes a first C(report.json) that says the run has not finished.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  after:
    description: With any value, plan again after the early turns, if a role has changed any node's facts.
    type: str
"""

EXAMPLES = r"""
- name: Plan
  run_once: true
  gpufabric.stack.internal.plan:
"""

RETURN = r"""
pending:
  description: Whether any node has work to do.
  returned: success
  type: bool
work:
  description: What is pending where, and why, as a text or a list of lines.
  returned: success
  type: raw
rollbacks_undone:
  description: The lines of RV(work) that undo a rollback.
  returned: when there are any
  type: list
  elements: str
"""
