#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: finish
short_description: Write a component's receipt, and remove its old versions
description:
  - Runs M(gpufabric.stack.internal.receipt) and M(gpufabric.stack.internal.prune) as the plan describes them.
  - Also starts the node's next build, if what that needs is there.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
options:
  component:
    description: The component.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Write the receipt of DeepEP
  become: true
  gpufabric.stack.internal.finish:
    component: deepep
"""

RETURN = r"""
# Only the common return values.
"""
