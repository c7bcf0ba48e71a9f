"""When NVIDIA's forward-compatibility libraries can stand in for a driver that is too old."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path

from .._base.isolate import IsolationError, isolated
from .cuda import Cuda


def _major_minor(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def too_old(driver_cuda: str, toolkit_version: str | None) -> bool:
    """Within a major version, any driver runs any toolkit's programs."""
    return _major_minor(driver_cuda)[:1] < _major_minor(toolkit_version or "")[:1]


def why_unusable(folder: str | None, driver_cuda: str, timeout: float) -> str | None:
    if not folder:
        return "the toolkit has no compat libraries"
    if not os.path.exists(os.path.join(folder, "libcuda.so.1")):
        return f"{folder} has no libcuda.so.1"
    try:
        exposed = replaceable(Path(folder))
        if exposed:
            return f"another user can replace {exposed}"
        version = isolated(Cuda(folder).load, timeout=timeout)["version"] or ""
    except (IsolationError, OSError) as error:
        return f"the libraries in {folder} do not load: {error}"
    if _major_minor(version) <= _major_minor(driver_cuda):
        return f"the libraries in {folder} are for CUDA {version}, no newer than the driver"
    return None


def replaceable(folder: Path) -> Path | None:
    """The first path by which somebody else could choose the code that we load."""
    libraries = [path.resolve() for path in folder.glob("lib*.so*") if path.exists()]
    for start in (folder.absolute(), *libraries):
        for path in (start, *start.parents):
            info = path.stat()
            shared = info.st_mode & stat.S_IWOTH or (info.st_mode & stat.S_IWGRP and info.st_gid != os.getegid())
            guarded = info.st_mode & stat.S_ISVTX and path != start
            if info.st_uid not in (0, os.geteuid()) or (shared and not guarded):
                return path
    return None
