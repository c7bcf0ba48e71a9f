"""Judge the peer probe's multicast step, which has run only against a simulated driver."""

from __future__ import annotations

from typing import Iterator

from .._base.finding import Finding
from .._probes.records import Multicast, PeerProbe
from .findings.gpus import gpu_finding

_TEAM_CALLS = ("cuMulticastCreate", "cuMulticastAddDevice", "cuMulticastBindMem")
# What a fabric in a bad state answers: NVIDIA/nccl#1488 and pytorch/pytorch#177472. Only these fail a node.
BROKEN = {"CUDA_ERROR_INVALID_VALUE": 1, "CUDA_ERROR_ILLEGAL_STATE": 401}
WITHHELD = {"CUDA_ERROR_NOT_PERMITTED": 800, "CUDA_ERROR_NOT_SUPPORTED": 801}


def judge_multicast(result: PeerProbe) -> Iterator[Finding]:
    step = result.get("multicast")
    if step and step["status"] != "ok" and not _untested(step):
        evidence = f"GPUs {', '.join(map(str, step['gpus']))} report multicast support; {step['detail']}"
        broken = step["call"] in _TEAM_CALLS and step["code"] in BROKEN.values()
        yield gpu_finding("multicast_broken" if broken else "multicast_unproven", evidence)


def multicast_not_tested(result: PeerProbe) -> Iterator[str]:
    step = result.get("multicast")
    if step and _untested(step):
        yield f"NVLink multicast: {step['detail']}"


def _untested(step: Multicast) -> bool:
    return step["status"] == "not_tested" or step["code"] in WITHHELD.values()
