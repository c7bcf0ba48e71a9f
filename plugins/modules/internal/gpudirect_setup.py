#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: gpudirect_setup
short_description: Load the peer memory module and set the NVIDIA driver's options
description:
  - Loads the module now and at each boot. Keeps the options in a file of its own, and rebuilds the initramfs with it.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  peer_module:
    description: The module. Unset, none is loaded at boot.
    type: str
    choices: [nvidia_peermem, nv_peer_mem]
  options:
    description: The lines for modprobe. Empty removes the file, and unset leaves it alone.
    type: str
"""

EXAMPLES = r"""
- name: Load nvidia_peermem
  become: true
  gpufabric.stack.internal.gpudirect_setup:
    peer_module: nvidia_peermem
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._components.gpudirect.ensure import ensure_gpudirect
from ...module_utils._runtime.context import run_module


def main() -> None:
    options: dict[str, dict[str, object]] = {
        "peer_module": {"type": "str", "choices": ["nvidia_peermem", "nv_peer_mem"]},
        "options": {"type": "str"},
    }
    run_module(options, ensure_gpudirect)


if __name__ == "__main__":
    main()
