"""What the file system of a folder allows."""

from __future__ import annotations

import os
from pathlib import Path

from .problem import Problem


def require_exec(folder: Path, setting: str = "gpufabric_prefix", evidence: str = "") -> None:
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        real = folder.resolve()
        mount = next(path for path in (real, *real.parents) if os.path.ismount(path))
        summary = f"nothing in {folder} can run or load, because its file system is mounted noexec"
        remedy = f"Set {setting} to a folder on another file system, or mount this one with exec."
        raise Problem("folder_noexec", summary, f"it is under {mount}\n{evidence}".strip(), remedy)
