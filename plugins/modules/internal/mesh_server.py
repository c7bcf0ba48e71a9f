#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: mesh_server
short_description: Write the SSH mesh's files and run its sshd
description:
  - Validates both configurations first, and reloads the server without ending a session.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  state:
    description: V(absent) stops the server, and removes the files and the keys.
    type: str
    choices: [present, absent]
    default: present
  user:
    description: The first user who may log in.
    type: str
    required: true
  address:
    description: This node's address in the mesh.
    type: str
    required: true
  port:
    description: The server's port.
    type: int
    default: 22345
  members:
    description: Each member's C(address), C(port), C(host_key), C(user_key), C(slots) and C(serial), by name.
    type: dict
    required: true
  replaces:
    description: The digest of the list that O(members) was worked out from. A node that has a third list is left alone.
    type: str
  others:
    description: Further users, who each have a key of their own.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Join the mesh
  become: true
  gpufabric.stack.internal.mesh_server:
    user: ops
    address: 192.0.2.1
    members: "{{ members }}"
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._components.ssh_mesh.server import ensure_mesh
from ...module_utils._runtime.context import run_module


def main() -> None:
    options = {
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "user": {"type": "str", "required": True},
        "address": {"type": "str", "required": True},
        "port": {"type": "int", "default": 22345},
        "members": {"type": "dict", "required": True},
        "replaces": {"type": "str"},
        "others": {"type": "list", "elements": "str", "default": []},
    }
    run_module(options, ensure_mesh)


if __name__ == "__main__":
    main()
