"""Whether a user may open the AMD GPUs' device files. Nothing is opened, so no GPU is touched."""

from __future__ import annotations

import contextlib
import os
import pwd
import stat
from typing import TYPE_CHECKING

from .._base.sysroot import to_int

if TYPE_CHECKING:
    from .records import AmdCard, DeniedDevice, DeviceAccess, Python

_READ_WRITE = 0o6


def may_open(uid: int, groups: set[int], *, owner: int, group: int, mode: int) -> bool:
    """Only the first class that the user belongs to counts, as in the kernel."""
    shift = 6 if uid == owner else 3 if group in groups else 0
    return uid == 0 or mode >> shift & _READ_WRITE == _READ_WRITE


def job_user(python: Python | None) -> int:
    """The ordinary user who owns the target Python, else the one who logged in."""
    login = to_int(os.environ.get("SUDO_UID")) if os.geteuid() == 0 else None
    return (python["uid"] if python else None) or login or os.geteuid()


def device_files(cards: list[AmdCard]) -> list[str]:
    return ["/dev/kfd", *(path for card in cards for path in card["render_nodes"])]


def read_access(uid: int, paths: list[str]) -> DeviceAccess:
    name, groups = str(uid), {os.getegid(), *os.getgroups()} if uid == os.geteuid() else set()
    with contextlib.suppress(KeyError, OverflowError):
        account = pwd.getpwuid(uid)
        name = account.pw_name
        groups = groups or set(os.getgrouplist(name, account.pw_gid))
    denied: list[DeniedDevice] = []
    missing = []
    for path in paths:
        try:
            info = os.stat(path)
        except OSError:
            missing.append(path)
            continue
        if not may_open(uid, groups, owner=info.st_uid, group=info.st_gid, mode=info.st_mode) and not _has_acl(path):
            denied.append({"path": path, "gid": info.st_gid, "mode": f"{stat.S_IMODE(info.st_mode):04o}"})
    return {"user": name, "denied": denied, "missing": missing}


def describe_denied(denied: list[DeniedDevice]) -> str:
    by_rule: dict[str, list[str]] = {}
    for device in denied:
        by_rule.setdefault(f"group {device['gid']}, mode {device['mode']}", []).append(device["path"])
    return "; ".join(f"{', '.join(paths)}: {rule}" for rule, paths in by_rule.items())


def _has_acl(path: str) -> bool:
    """An ACL can grant what the mode does not show."""
    try:
        return "system.posix_acl_access" in os.listxattr(path)
    except OSError:
        return False
