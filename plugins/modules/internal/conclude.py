#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: conclude
short_description: Fail the nodes whose status asks for it
description:
  - Runs after the report. Fails each node whose status is in C(gpufabric_fail_on).
  - Before that, it tells a node what it is to note of the fleet's verdict, if that has changed.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
"""

EXAMPLES = r"""
- name: Conclude
  gpufabric.stack.internal.conclude:
"""

RETURN = r"""
# Only the common return values.
"""
