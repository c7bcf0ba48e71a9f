"""The running containers that would lose their GPUs if systemd were reloaded.

NVIDIA's hook opens a container's cgroup to the GPUs without telling systemd, and a reload puts systemd's list back.
"""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path

from .._base.files import read_text
from .._base.process import run

PROC = Path("/proc")
SYSTEMD = Path("/run/systemd/system")
_GPU_DEVICE = re.compile(r"nvidia(ctl|-uvm|\d+)")


def exposed_to_reload() -> list[str]:
    """A sentence for each container."""
    scopes = _scopes() if SYSTEMD.is_dir() else {}
    if not scopes:
        return []
    answer = run(["systemctl", "show", "--property=Id,DevicePolicy,DeviceAllow", "--", *scopes])
    if answer.rc != 0:
        return [f"systemd did not tell which containers could lose their GPUs: {answer.last_line}"]
    reasons = []
    for unit in answer.stdout.split("\n\n"):
        name = re.search(r"^Id=(.*)", unit, re.MULTILINE)
        unlimited = "DevicePolicy=auto" in unit and not re.search(r"^DeviceAllow=\S", unit, re.MULTILINE)
        if name and not unlimited:
            allowed = re.findall(r"^DeviceAllow=(\S+) rw", unit, re.MULTILINE)
            devices = _gpu_devices(scopes.get(name[1], []))
            if lost := [path for path, number in devices.items() if not _covers(allowed, path, number)]:
                reasons.append(f"the container in {name[1]} would lose {', '.join(lost)}")
    return reasons


def _scopes() -> dict[str, list[Path]]:
    """The processes in each scope of the system's systemd. Users' own scopes cannot limit devices."""
    scopes: dict[str, list[Path]] = {}
    for process in PROC.glob("[0-9]*"):
        groups = read_text(process / "cgroup") or ""
        if scope := re.search(r":(?:/[^/\n]+\.slice)+/([\w:.\\-]+\.scope)(?:/|$)", groups, re.MULTILINE):
            scopes.setdefault(scope[1], []).append(process)
    return scopes


def _gpu_devices(processes: list[Path]) -> dict[str, int]:
    """The device numbers in a container's own /dev."""
    for process in processes:
        try:
            names = sorted(filter(_GPU_DEVICE.fullmatch, os.listdir(process / "root/dev")))
            found = {f"/dev/{name}": os.lstat(process / "root/dev" / name) for name in names}
        except OSError:  # it has ended
            continue
        if devices := {path: info.st_rdev for path, info in found.items() if stat.S_ISCHR(info.st_mode)}:
            return devices
    return {}


def _covers(allowed: list[str], path: str, number: int) -> bool:
    major, minor = os.major(number), os.minor(number)
    drivers = re.findall(rf"^ *{major} (\S+)$", read_text(PROC / "devices") or "", re.MULTILINE)
    forms = {path, f"/dev/char/{major}:{minor}", *(f"char-{group}" for group in ("*", major, *drivers))}
    return not forms.isdisjoint(allowed)
