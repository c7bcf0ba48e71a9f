#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_clocks
short_description: Set the persistence mode and clocks of NVIDIA GPUs
description:
  - Locks the clocks through NVML, and sets application clocks to match where the driver has them.
    Hopper's memory clock is set only as an application clock. A GPU in MIG mode gets only persistence mode.
  - What a GPU does not support or permit is returned in RV(findings), and does not fail the task.
  - On a busy node it fails before any change, unless O(context.allow_busy) is true.
notes:
  - NVML cannot report a lock, so the module keeps a record under O(context.prefix). The record ends with a reboot,
    a reload of the driver, or a change of persistence or MIG mode. A lock that is not in it is set, or lifted, once.
  - A lock that another program changes is not noticed. To set it again, delete C(clocks/record.json) under the prefix.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  persistence:
    description: Persistence mode. Without it, the driver forgets the clocks when a GPU is not in use.
    type: bool
    default: true
  graphics:
    description: The graphics clock. V(max), V(default), V(keep) to leave it alone, or MHz that the GPUs offer.
    type: str
    default: max
  memory:
    description: The memory clock, with the same values as O(graphics).
    type: str
    default: max
  at_boot:
    description: True keeps a systemd unit that sets the same at each boot. False removes it, and unset leaves it alone.
    type: bool
"""

EXAMPLES = r"""
- name: Run at the highest clocks, also after a reboot
  become: true
  gpufabric.stack.gpu_clocks:
    at_boot: true

- name: Go back to the default clocks
  become: true
  gpufabric.stack.gpu_clocks:
    graphics: default
    memory: default
    at_boot: false
"""

RETURN = r"""
clock_changes:
  description: What was set on the GPUs, or would be in check mode.
  returned: success
  type: list
  elements: str
  sample: ["GPU 0 graphics clock lock: 1980 MHz"]
findings:
  description: What could not be set, each with C(id), C(severity), C(summary), C(evidence) and C(remedy).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._components.gpu_clocks.ensure import ensure_clocks
from ..module_utils._runtime.context import run_module


def main() -> None:
    options: dict[str, dict[str, object]] = {
        "persistence": {"type": "bool", "default": True},
        "graphics": {"type": "str", "default": "max"},
        "memory": {"type": "str", "default": "max"},
        "at_boot": {"type": "bool"},
    }
    run_module(options, ensure_clocks)


if __name__ == "__main__":
    main()
