#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: bundle_plan
short_description: Plan and finish a bundle
description:
  - Runs once, on the controller, after M(gpufabric.stack.internal.observe).
  - With C(gpufabric_bundle_list), and in check mode, it only lists the addresses to mirror.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
options:
  step:
    description: V(begin) marks the bundle as unfinished, and plans what builds need. V(assign) shares the missing items
      out among the nodes. V(seal) marks it as finished if all went well.
    type: str
    choices: [begin, assign, seal]
    required: true
"""

EXAMPLES = r"""
- name: Begin the bundle
  run_once: true
  gpufabric.stack.internal.bundle_plan:
    step: begin
"""

RETURN = r"""
addresses:
  description: Each is C(apt), C(file), C(git) or C(python), a space, and a package or an address.
  returned: when listing
  type: list
  elements: str
ok:
  description: Whether the list or the bundle is whole.
  returned: when listing, and for O(step=seal)
  type: bool
summary:
  description: The outcome, for people.
  returned: when listing, and for O(step=seal)
  type: raw
"""
