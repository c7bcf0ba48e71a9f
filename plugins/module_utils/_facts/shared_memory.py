"""/dev/shm, through which NCCL's ranks and torch's data loaders share memory."""

from __future__ import annotations

import re

from .._base.sysroot import Sysroot, Unknown, first_match
from .records import SharedMemory

SHM = "/dev/shm"
_MOUNTS = "/proc/mounts"


def read_shared_memory(root: Sysroot, unknown: Unknown) -> SharedMemory | None:
    mounts = re.findall(rf"^\S+ {re.escape(root.real(SHM))} \S+ (\S+)", root.text(_MOUNTS) or "", re.MULTILINE)
    options = mounts[-1] if mounts else ""  # the last mount covers the others
    kib = first_match(r"\bsize=(\d{1,18})k", options)
    size, free = root.space(SHM) or (int(kib or 0) << 10, None)
    if not size:
        unknown["host_health.shm"] = f"{SHM} is no file system of its own with a known size"
        return None
    return {"bytes": size, "free_bytes": free, "read_only": "ro" in options.split(",")}
