#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: undo_report
short_description: Write the report of a rollback or an uninstall
description:
  - Like M(gpufabric.stack.internal.report), and with its return values, from what each node says that it did.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
"""

EXAMPLES = r"""
- name: Report
  run_once: true
  gpufabric.stack.internal.undo_report:
"""

RETURN = r"""
# See M(gpufabric.stack.internal.report).
"""
