#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: gdrcopy_packages
short_description: Install GDRCopy's packages and prove them
description:
  - Compiles the module in a private DKMS tree first, then installs the packages, loads the module and makes its device.
  - Proves that an ordinary user can open the device and that C(gdrcopy_sanity) passes.
  - If not, the previous packages return.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  artifact:
    description: The artifact that holds the packages.
    type: str
    required: true
  packages:
    description: Which of them to install. Without C(gdrdrv-dkms), the kernel is left alone.
    type: list
    elements: str
    required: true
  reinstall:
    description: Install them although they are in place.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Install the library only
  become: true
  gpufabric.stack.internal.gdrcopy_packages:
    artifact: "{{ step.artifact }}"
    packages: [libgdrapi]
"""

RETURN = r"""
# Only the common return values.
"""

from ...module_utils._components.gdrcopy.packages import ensure_gdrcopy
from ...module_utils._runtime.context import run_module


def main() -> None:
    options = {
        "artifact": {"type": "str", "required": True},
        "packages": {"type": "list", "elements": "str", "required": True},
        "reinstall": {"type": "bool", "default": False},
    }
    run_module(options, ensure_gdrcopy)


if __name__ == "__main__":
    main()
