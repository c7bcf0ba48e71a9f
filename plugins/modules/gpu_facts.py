#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_facts
short_description: Gather facts about GPUs, their driver, toolkits, Python and RDMA
description:
  - Reads NVIDIA and AMD hardware from sysfs, C(/proc) and NVML, and sets C(ansible_facts.gpufabric).
  - Needs no root, and survives a hung or broken driver. What could not be read is null, with the reason in C(unknown).
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  sysroot:
    description:
      - Read a mounted host or a saved tree in this folder. Its links are resolved inside it.
      - With any other value than V(/), no GPU library is called and no program is run.
    type: path
    default: /
  python:
    description:
      - The interpreter whose environment to describe. Root runs it as the user who owns it. torch is not imported.
    type: path
  cuda_home:
    description:
      - The CUDA toolkit to choose. If there is none in this folder, no other is chosen.
      - By default E(CUDA_HOME), the usual folders and E(PATH) are tried in that order.
    type: path
  rocm_home:
    description:
      - The same as O(cuda_home) for ROCm, whose variable is E(ROCM_PATH).
    type: path
  timeout:
    description:
      - Seconds to wait for each thing that can hang, such as the driver, a compiler or the interpreter.
    type: float
    default: 20
"""

EXAMPLES = r"""
- name: Describe the node and the environment that jobs use
  gpufabric.stack.gpu_facts:
    python: /opt/venv/bin/python

- name: Describe the host from a container that has it mounted
  gpufabric.stack.gpu_facts:
    sysroot: /host
"""

RETURN = r"""
ansible_facts:
  description: The facts that are set.
  returned: always
  type: dict
  contains:
    gpufabric:
      description:
        - Always has the keys C(platform), C(os), C(gpus), C(lost_gpus), C(driver), C(toolkit), C(toolkits), C(python),
          C(amd), C(rdma), C(busy), C(scheduler) and C(unknown).
          The collection's C(docs/reference/facts.md) describes them.
      type: dict
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.collect import collect


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "sysroot": {"type": "path", "default": "/"},
            "python": {"type": "path"},
            "cuda_home": {"type": "path"},
            "rocm_home": {"type": "path"},
            "timeout": {"type": "float", "default": 20},
        },
        supports_check_mode=True,
    )
    if not os.path.isdir(module.params["sysroot"] or ""):
        module.fail_json(
            msg=f"sysroot {module.params['sysroot']!r} is not a folder; give the root of a saved tree, or leave it out"
        )
    if not 0 < (module.params["timeout"] or 0) <= 3600:
        module.fail_json(msg=f"timeout is {module.params['timeout']}; give more than 0 and at most 3600 seconds")
    module.exit_json(changed=False, ansible_facts={"gpufabric": collect(**module.params)})


if __name__ == "__main__":
    main()
