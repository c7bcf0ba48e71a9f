#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: guard
short_description: Fail a run that matches no node
description:
  - Runs on the controller, once. Without it Ansible exits 0 when the target is empty.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
"""

EXAMPLES = r"""
- name: Check the target
  run_once: true
  gpufabric.stack.internal.guard:
"""

RETURN = r"""
cause:
  description: What has to be changed. It is absent if the error is Ansible's own.
  returned: when the run is refused
  type: str
  choices: [inventory, setting]
"""
