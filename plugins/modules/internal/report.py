#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: report
short_description: Judge the fleet and write the report
description:
  - Runs on the controller, once. Writes C(report.json) and publishes the run's statistics.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
"""

EXAMPLES = r"""
- name: Report
  run_once: true
  gpufabric.stack.internal.report:
"""

RETURN = r"""
ok:
  description: Whether no node failed, was unreachable or has a status in C(gpufabric_fail_on).
  returned: success
  type: bool
path:
  description: Where C(report.json) was written; null if it was not.
  returned: always
  type: str
summary:
  description: The report for a person, as a text or a list of lines.
  returned: success
  type: raw
"""
