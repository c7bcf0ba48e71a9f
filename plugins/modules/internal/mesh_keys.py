#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: mesh_keys
short_description: Make a node's keys for the SSH mesh
description:
  - The private keys never leave the node.
  - New keys wait beside the old until M(gpufabric.stack.internal.mesh_server) switches.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  user:
    description: The user who owns the client key.
    type: str
    required: true
  rotation:
    description: Any text. The keys are made anew when it, or the user, changes.
    type: str
  others:
    description: Further users, who each have a key of their own.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Make the keys
  become: true
  gpufabric.stack.internal.mesh_keys:
    user: ops
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._components.ssh_mesh.keygen import ensure_keys
from ...module_utils._runtime.context import run_module


def main() -> None:
    options = {
        "user": {"type": "str", "required": True},
        "rotation": {"type": "str"},
        "others": {"type": "list", "elements": "str", "default": []},
    }
    run_module(options, ensure_keys)


if __name__ == "__main__":
    main()
