#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: undo_plan
short_description: Decide which nodes may be rolled back or uninstalled now
description:
  - Runs on the controller, once for the fleet. It holds back busy nodes, and orders those that share an environment.
  - Writes a first C(report.json) that says the run has not finished.
options:
  survey:
    description: Only find the nodes that an upgrade did not reach, which a rollback leaves as they are.
    type: bool
    default: false
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
"""

EXAMPLES = r"""
- name: Plan
  run_once: true
  gpufabric.stack.internal.undo_plan:
"""

RETURN = r"""
# Only the common return values.
"""
