#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: record_failure
short_description: Keep a role's failure for the report
description:
  - Runs on the controller, in a C(rescue) section. Components that need the failed one are then skipped on that node.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  component:
    description: The component whose role failed.
    type: str
    required: true
  halt:
    description: Also stop the rollout that this step is part of.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep the failure
  gpufabric.stack.internal.record_failure:
    component: nvshmem
"""

RETURN = r"""
# Only the common return values.
"""
