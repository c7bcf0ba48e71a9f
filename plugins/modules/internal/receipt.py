#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: receipt
short_description: Record that a component is in place
description:
  - Checks the evidence, and writes the receipt that lets later runs skip the component for as long as it holds.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  component:
    description: The component's name.
    type: str
    required: true
  digest:
    description: The digest of the component's inputs.
    type: str
    required: true
  version:
    description: The version to show in reports.
    type: str
    required: true
  evidence:
    description: What must hold on the node, as C(docs/reference/formats.md) lists it.
    type: dict
    required: true
  commits:
    description: The commit that each tag or branch stood for, so that later runs hold the fleet to it.
    type: dict
    default: {}
  ties:
    description:
      - What a rollback, an uninstall and later plans go by. A receipt is not rewritten only to add this.
      - The components that it C(needs), the torch and the libraries that it was C(built_for), its C(kind) of install,
        the name of its C(artifact), and its C(inputs) with secrets masked.
    type: dict
  ledger:
    description: The environment that M(gpufabric.stack.internal.python_ledger) looked at, to record what is new.
    type: dict
"""

EXAMPLES = r"""
- name: Write the receipt that the plan describes
  gpufabric.stack.internal.receipt:
    component: rdma
    digest: "{{ step.digest }}"
    version: distro
    evidence: {packages: [libibverbs-dev]}
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._receipts.receipts import write_receipt
from ...module_utils._runtime.context import run_module


def main() -> None:
    options = {
        "component": {"type": "str", "required": True},
        "digest": {"type": "str", "required": True},
        "version": {"type": "str", "required": True},
        "evidence": {"type": "dict", "required": True},
        "commits": {"type": "dict", "default": {}},
        "ties": {"type": "dict"},
        "ledger": {"type": "dict"},
    }
    run_module(options, write_receipt)


if __name__ == "__main__":
    main()
