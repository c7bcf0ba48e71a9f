"""Checks of /dev/shm, which the ranks of a node need as soon as there are two."""

from __future__ import annotations

from typing import Iterator

from .._facts.records import SharedMemory
from .._facts.shared_memory import SHM
from .checklist import Checklist
from .subject import Subject

CHECKS: Checklist[None] = Checklist()
# A choice, not a measurement. It is the container engines' default for all GPUs together: NVIDIA/nccl#342.
_MIB_A_GPU = 64


def _shm(node: Subject) -> SharedMemory | None:
    health = node.facts["host_health"]
    return health.get("shm") if health and len(node.facts["gpus"]) > 1 else None


@CHECKS.check(
    "shm_too_small",
    "warning",
    f"{SHM} is too small for NCCL",
    "Start the container with --shm-size=1g or more, or with --ipc=host. In Kubernetes, mount an emptyDir with "
    f"medium Memory there. On a host, run mount -o remount,size=50% {SHM} and correct /etc/fstab.",
)
def _too_small(node: Subject) -> Iterator[str]:
    shm, gpus = _shm(node), len(node.facts["gpus"])
    if shm and shm["bytes"] >> 20 < gpus * _MIB_A_GPU:
        yield f"{SHM} has {shm['bytes'] >> 20} MiB, and {gpus} GPUs should have {gpus * _MIB_A_GPU} MiB or more"


@CHECKS.check(
    "shm_unusable",
    "warning",
    f"{SHM} is full or read-only, so NCCL cannot make its segments",
    f"Look for what dead jobs have left with du -sh {SHM}/*, and remove it. If it is read-only, mount it with rw.",
)
def _unusable(node: Subject) -> Iterator[str]:
    """A job that runs may fill it."""
    shm = _shm(node)
    if shm and shm["read_only"]:
        yield f"/proc/mounts has {SHM} as ro"
    free = shm["free_bytes"] if shm and not any(_too_small(node)) else None
    if free is not None and free >> 20 < _MIB_A_GPU and node.facts["busy"]["state"] is False:
        yield f"no job runs, and {SHM} has only {free >> 20} MiB free"
