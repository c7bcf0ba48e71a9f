#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: nvshmem_prefix
short_description: Install one complete, versioned NVSHMEM prefix
description:
  - Stages NVSHMEM, loads its host library, and checks its version and IBGDA support.
  - Only then points C(nvshmem/current) under the prefix at it. A failure leaves the previous version in place.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes
  - gpufabric.stack._attributes.context
options:
  name:
    description: The name of the folder.
    type: str
    required: true
  version:
    description: The version that the headers and the library must report.
    type: str
    required: true
  source:
    description:
      - Where the files are. Its C(type) is C(url) (with C(url) and C(sha256)), C(folder) (with C(path) and the C(uid)
        to read it as), C(artifact) (with C(name)),
        or C(wheel) (with C(project), C(version) and the C(tags) in the file's name).
    type: dict
    required: true
  reinstall:
    description: Stage it again although the folder is whole.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Install NVIDIA's wheel as a prefix
  gpufabric.stack.internal.nvshmem_prefix:
    name: 3.4.5-cu13
    version: 3.4.5
    source: {type: wheel, project: nvidia-nvshmem-cu13, version: 3.4.5, tags: [x86_64]}
"""

RETURN = r"""
path:
  description: The versioned prefix.
  returned: success
  type: str
"""

from ...module_utils._components.nvshmem.prefix import ensure_nvshmem
from ...module_utils._runtime.context import run_module


def main() -> None:
    options = {
        "name": {"type": "str", "required": True},
        "version": {"type": "str", "required": True},
        "source": {"type": "dict", "required": True},
        "reinstall": {"type": "bool", "default": False},
    }
    run_module(options, ensure_nvshmem)


if __name__ == "__main__":
    main()
