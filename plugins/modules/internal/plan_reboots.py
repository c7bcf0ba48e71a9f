#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: plan_reboots
short_description: Choose the nodes to reboot
description:
  - Runs on the controller, once, after the roles. P(gpufabric.stack.reboots#lookup) gives the result.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
"""

EXAMPLES = r"""
- name: Choose the nodes to reboot
  run_once: true
  gpufabric.stack.internal.plan_reboots:
"""

RETURN = r"""
# Only the common return values.
"""
