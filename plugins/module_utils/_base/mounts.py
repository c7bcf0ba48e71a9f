"""The file system of a folder: what it allows, and whether nodes share it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .problem import Problem

_NETWORK_FILE_SYSTEMS = re.compile(
    r"nfs4?|lustre|gpfs|beegfs|ceph|cifs|smb3|wekafs|panfs|fuse\.(glusterfs|juicefs|sshfs)"
)


def require_exec(folder: Path, setting: str = "gpufabric_prefix", evidence: str = "") -> None:
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        real = folder.resolve()
        mount = next(path for path in (real, *real.parents) if os.path.ismount(path))
        summary = f"nothing in {folder} can run or load, because its file system is mounted noexec"
        remedy = f"Set {setting} to a folder on another file system, or mount this one with exec."
        raise Problem("folder_noexec", summary, f"it is under {mount}\n{evidence}".strip(), remedy)


def network_identity(path: str, mountinfo: str) -> str | None:
    """What path is called on its server, which is the same on every node wherever they mount it."""
    deepest, identity = "", None
    for line in mountinfo.splitlines():
        mount, kind = ([_unescape(word) for word in half.split()] for half in line.partition(" - ")[::2])
        if len(mount) < 5 or len(kind) < 2:
            continue
        point = mount[4].rstrip("/") + "/"
        if f"{path}/".startswith(point) and len(point) >= len(deepest):
            server, export = kind[1].partition(":/")[::2]
            inside = "/".join(filter(None, f"{export}/{mount[3]}/{path[len(point) :]}".split("/")))
            deepest, identity = point, f"{server}:/{inside}" if _NETWORK_FILE_SYSTEMS.fullmatch(kind[0]) else None
    return identity


def _unescape(word: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code.group(1), 8)), word)
