"""The limit on locked memory where jobs start: in SSH sessions, or in this container."""

from __future__ import annotations

import re

from .._base.sysroot import Sysroot, first_match, to_int
from .records import Memlock

_AMPLE = 1 << 30  # the defaults are 64 KiB and 8 MiB
_CAP_IPC_LOCK = 1 << 14


def read_container_memlock(root: Sysroot) -> Memlock | None:
    """None unless it is known to be small. A process with CAP_IPC_LOCK is not held to it."""
    capabilities = to_int(first_match(r"^CapEff:\s*(\w+)", root.text("/proc/1/status")), 16)
    return None if capabilities is None or capabilities & _CAP_IPC_LOCK else _small_limit(root, "1")


def read_ssh_memlock(root: Sysroot) -> Memlock | None:
    """None unless every open session has a small limit, and PAM would give a new one no more."""
    limits = [_small_limit(root, pid) for pid in root.names("/proc") or () if _is_ssh_session(root, pid)]
    first = limits[0] if limits else None
    if first is None or not all(limits):
        return None
    raised = _raised_in(root)
    if raised and _uses_pam(root):
        return None
    return {**first, "ignored": raised}


def _is_ssh_session(root: Sysroot, pid: str) -> bool:
    """sshd's own limit says little, because PAM sets another for each login."""
    if not pid.isdigit() or root.text(f"/proc/{pid}/comm", 64) not in ("sshd", "sshd-session"):
        return False
    return bool(re.match(r"sshd(-session)?: \S+@", root.text(f"/proc/{pid}/cmdline", 256) or ""))


def _small_limit(root: Sysroot, pid: str) -> Memlock | None:
    path = f"/proc/{pid}/limits"
    soft = to_int(first_match(r"^Max locked memory +(\d+)", root.text(path)))
    return {"path": path, "bytes": soft} if soft is not None and soft < _AMPLE else None


def _raised_in(root: Sysroot) -> str | None:
    """A file that raises the soft limit for someone other than root. The last line for a domain wins."""
    raised: dict[str, str | None] = {}
    for path in ("/etc/security/limits.conf", *_drop_ins(root, "/etc/security/limits.d")):
        lines = re.findall(r"^[ \t]*([^#\s]+)[ \t]+(?:soft|-)[ \t]+memlock[ \t]+([\w-]+)", root.text(path) or "", re.M)
        for domain, value in lines:
            kib = to_int(value)
            raised[domain] = path if kib is None or not 0 <= kib * 1024 < _AMPLE else None
    return next((path for domain, path in raised.items() if path and domain != "root"), None)


def _uses_pam(root: Sysroot) -> bool:
    """Taken to be so unless sshd's files say otherwise. Their first value wins."""
    for path in (*_drop_ins(root, "/etc/ssh/sshd_config.d"), "/etc/ssh/sshd_config"):
        value = first_match(r"(?i)^[ \t]*UsePAM[ \t=]+(\w+)", root.text(path))
        if value or root.denied(path):
            return (value or "").lower() != "no"
    return True


def _drop_ins(root: Sysroot, folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in sorted(root.names(folder) or ()) if name.endswith(".conf")]
