"""How much of the machine a build may use."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from .._base.sysroot import Sysroot
from .._base.problem import Problem


def job_count(memory_per_job_mb: int, root: Sysroot | None = None) -> int:
    """One job a core, as far as free memory, and a container's limit on it, go."""
    root = root or Sysroot()
    available = re.search(r"^MemAvailable: *(\d+)", root.text("/proc/meminfo") or "", re.MULTILINE)
    limit = root.text("/sys/fs/cgroup/memory.max") or ""
    sizes = [int(available[1]) >> 10] if available else []
    sizes += [int(limit) >> 20] if limit.isdigit() else []
    return max(1, min([len(os.sched_getaffinity(0)), *(size // memory_per_job_mb for size in sizes)]))


def require_disk(folder: Path, needed_mb: int, setting: str = "gpufabric_build_dir") -> None:
    free_mb = shutil.disk_usage(folder).free >> 20
    if free_mb < needed_mb:
        evidence = f"{folder} has {free_mb} MiB free, and {needed_mb} MiB are needed"
        raise Problem("disk_full", "there is too little free disk", evidence, f"Free some, or set {setting}.")
