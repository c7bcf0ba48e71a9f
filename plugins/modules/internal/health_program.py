#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: health_program
short_description: Install gpufabric-health, and its timer
description:
  - Writes the program under the prefix, with the checks of this release and the node's settings in it.
  - With a textfile in the settings, it starts a systemd timer. It does not reload systemd.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  settings:
    description: What the program is to check against. The plan fills it in.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Install the health check
  become: true
  gpufabric.stack.internal.health_program:
    settings: "{{ _gpufabric_step.settings }}"
"""

RETURN = r"""
# Only the common return values.
"""

from functools import partial

from ...module_utils._components.node_health.ensure import ensure_health_check
from ...module_utils._operations.health import main as program
from ...module_utils._runtime.context import run_module


def main() -> None:
    work = partial(ensure_health_check, main_module=program.__name__)
    run_module({"settings": {"type": "dict", "required": True}}, work, on_host=True)


if __name__ == "__main__":
    main()
