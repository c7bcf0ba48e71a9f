#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: poll_idle
short_description: Ask a node that shares a Python environment whether it is idle
description:
  - The answer is kept on the controller, and holds back the switch on every node that shares the environment.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  environment:
    description: The identity of the shared environment.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Ask just before the switch
  become: true
  gpufabric.stack.internal.poll_idle:
    environment: "nfs1:/export/env"
"""

RETURN = r"""
# Only the common return values.
"""
