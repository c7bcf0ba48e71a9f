#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: bundle
short_description: Move a bundle's items to or from a node
description:
  - Its action takes the items from the plan, and the folder from C(gpufabric_bundle).
  - On the node, items lie in C(bundle) under the prefix until the run ends. Their checksums are always verified.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  state:
    description: V(delivered) sends what a component needs and the node lacks. V(gathered) downloads the node's share
      of a new bundle. V(absent) clears the items from the node.
    type: str
    choices: [delivered, gathered, absent]
    default: delivered
  component:
    description: The component to deliver for.
    type: str
  items:
    description: For the action's own use.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Send the RDMA packages
  become: true
  gpufabric.stack.internal.bundle:
    component: rdma
"""

RETURN = r"""
lacking:
  description: The items that have yet to be sent.
  returned: to the action, for O(state=delivered)
  type: list
  elements: str
records:
  description: For each item, its C(sha256) and C(size), or a C(finding).
  returned: to the action, for O(state=gathered)
  type: dict
"""

from ...module_utils._operations.bundle.depot import run_depot
from ...module_utils._runtime.context import run_module


def main() -> None:
    options: dict[str, dict[str, object]] = {
        "state": {"type": "str", "choices": ["delivered", "gathered", "absent"], "default": "delivered"},
        "component": {"type": "str"},
        "items": {"type": "list", "elements": "dict", "default": []},
    }
    run_module(options, lambda context, component, **request: run_depot(context, **request), on_host=True)


if __name__ == "__main__":
    main()
