#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: inputs
short_description: Give a node what a component's role needs
description:
  - Sends the bundle's items, notes the environment's packages and gets the artifact, as far as the plan has them.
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
- name: Get what DeepEP needs
  become: true
  gpufabric.stack.internal.inputs:
    component: deepep
"""

RETURN = r"""
# Only the common return values.
"""
