#!/usr/bin/python
# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: peer_access
short_description: Prove that the GPUs of a node can write to one another
description:
  - For every ordered pair of NVIDIA GPUs, asks the driver for peer access, has a kernel write a pattern into the peer,
    reads it back, and gives the link type and bandwidth. Also proves CUDA IPC between two processes.
  - On AMD GPUs it does the same through HIP, with a copy between the GPUs in place of the kernel. Without a HIP
    library nothing is tested, which is no failure.
  - On NVIDIA GPUs it needs only the driver.
  - Never reports a change, and fails when a finding has the severity V(error).
  - On a busy node it only asks, and creates no context on any GPU.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpufabric.stack._attributes.read_only
options:
  require:
    description:
      - Which pairs must have peer access. A pair that claims it and loses data is an error with every choice.
      - V(all) is every pair, V(nvlink) the pairs that NVLink or xGMI joins, and V(none) no pair.
      - V(auto) is what the topology promises, which is V(all) with an NVSwitch and V(nvlink) without.
    type: str
    default: auto
    choices: [auto, all, nvlink, none]
  allow_busy:
    description: Move data even when the node is busy, or when that cannot be told.
    type: bool
    default: false
  toolkit_version:
    description: The CUDA version of the programs to be run, such as V(13.0). A driver too old for it gives error 35.
    type: str
  compat_dir:
    description: The forward-compatibility libraries. They are tried only after error 35, and if newer than the driver.
    type: path
    default: /usr/local/cuda/compat
  rocm_home:
    description:
      - The ROCm whose HIP library to use on AMD GPUs; by default E(ROCM_PATH), or else C(/opt/rocm).
      - If it has no HIP library, the one on the loader's path is used.
    type: path
  timeout:
    description: Seconds for the whole probe. One GPU or pair may take a quarter of them.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Prove what the topology promises
  gpufabric.stack.peer_access:

- name: Require peer access between all GPUs, for programs built with CUDA 13
  gpufabric.stack.peer_access:
    require: all
    toolkit_version: "13.0"
"""

RETURN = r"""
platform:
  description: V(rocm) on a node with AMD GPUs, otherwise V(cuda).
  returned: always
  type: str
findings:
  description: What is wrong, each with C(id), C(severity), C(summary), C(evidence) and C(remedy).
  returned: always
  type: list
  elements: dict
not_tested:
  description: What was not tested, and why.
  returned: always
  type: list
  elements: str
  sample: ["peer access: one GPU, no pairs to test"]
pairs:
  description: Every ordered pair of the GPUs that could be tested.
  returned: always
  type: list
  elements: dict
  contains:
    source:
      description: The GPU that writes, numbered as by C(nvidia-smi), or in the order of KFD.
      type: int
    target:
      description: The GPU written to.
      type: int
    link:
      description: V(nvswitch), V(nvlink), V(xgmi) or V(pcie); null when NVML or KFD does not tell.
      type: str
    can_access:
      description: What the driver claims.
      type: bool
    status:
      description: V(ok), V(no_access), V(dropped), V(failed), V(hung) or V(not_tested).
      type: str
    detail:
      description: The reason for the status, or null.
      type: str
    gb_per_s:
      description: Gigabytes a second of the kernel's writes; null unless the status is V(ok).
      type: float
gpus:
  description:
    - Each GPU's C(index), C(name), C(pci), C(mig), whether it is C(visible) to CUDA, and the C(status) and C(detail)
      of the kernel on its own memory.
  returned: always
  type: list
  elements: dict
ipc:
  description: The C(status) and C(detail) of sharing GPU memory between two processes.
  returned: always
  type: dict
multicast:
  description:
    - Null unless several GPUs offer NVLink multicast. Then the C(status) and C(detail) of binding memory to a team of
      those C(gpus), and the C(call) that failed with its C(code).
  returned: always
  type: dict
driver:
  description: The C(status), C(detail) and error C(code) of starting CUDA or HIP, and the C(library) and C(version).
  returned: always
  type: dict
compat:
  description:
    - Null unless the driver was too old. Then the C(folder), whether it was C(used), the C(detail) of why not, and the
      driver's own CUDA version as C(driver_version).
  returned: always
  type: dict
move_data:
  description: False when the node was busy, and the driver was only asked.
  returned: always
  type: bool
busy_reasons:
  description: Why the node counted as busy.
  returned: always
  type: list
  elements: str
"""

import re

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._checks.peer_findings import judge_peers, summarize
from ..module_utils._facts.busy import read_busy
from ..module_utils._facts.collect import is_rocm
from ..module_utils._facts.records import Busy
from ..module_utils._probes.peers import probe_peers


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "require": {"type": "str", "default": "auto", "choices": ["auto", "all", "nvlink", "none"]},
            "allow_busy": {"type": "bool", "default": False},
            "toolkit_version": {"type": "str"},
            "compat_dir": {"type": "path", "default": "/usr/local/cuda/compat"},
            "rocm_home": {"type": "path"},
            "timeout": {"type": "int", "default": 60},
        },
        supports_check_mode=True,
    )
    options = dict(module.params)
    if not 1 <= options["timeout"] <= 3600:
        module.fail_json(msg=f"timeout must be 1 to 3600 seconds, not {options['timeout']}")
    if options["toolkit_version"] and not re.fullmatch(r"\d+(\.\d+)*", options["toolkit_version"].strip()):
        module.fail_json(msg=f"toolkit_version must look like 13.0, not {options['toolkit_version']!r}")
    busy: Busy = (
        {"state": False, "reasons": []} if options.pop("allow_busy") else read_busy(timeout=options["timeout"] / 2)
    )
    rocm = is_rocm(options["timeout"] / 4)
    probe = probe_peers(platform="rocm" if rocm else "cuda", move_data=busy["state"] is False, **options)
    findings, not_tested = judge_peers(probe)
    result = dict(probe, changed=False, findings=findings, not_tested=not_tested, busy_reasons=busy["reasons"])
    errors = [
        f"{each['summary']} ({each['evidence']}). {each['remedy']}" for each in findings if each["severity"] == "error"
    ]
    if errors:
        module.fail_json(msg=" ".join(errors), **result)
    module.exit_json(msg=summarize(probe), **result)


if __name__ == "__main__":
    main()
