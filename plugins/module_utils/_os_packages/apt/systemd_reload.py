"""Which packages reload systemd when dpkg handles them, and the deferral of that work while it would cost GPUs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterable

from ..._base.files import read_text
from ..._base.problem import Problem
from ..._base.process import run
from ..._runtime.context import Context
from ..gpu_containers import exposed_to_reload
from . import dpkg as _dpkg

_SCRIPTS = ("preinst", "postinst", "prerm", "postrm")
# invoke-rc.d, update-rc.d and enabling a unit reload it too.
_RELOADS = re.compile(
    r"^[^#\n]*\b(daemon-re(load|exec)|(invoke|update)-rc\.d|systemctl .*(enable|disable|mask))\b",
    re.MULTILINE,
)


def containers_at_risk(context: Context) -> list[str]:
    return [] if context.allow_busy else exposed_to_reload()


def installed_that_reload(names: Iterable[str]) -> list[str]:
    """Their scripts run when they are configured, replaced or removed."""
    wanted, reloading = set(names), set()
    for path in (_dpkg.DATABASE / "info").glob("*"):
        package = path.stem.partition(":")[0]
        if package in wanted and path.suffix[1:] in _SCRIPTS and _RELOADS.search(read_text(path) or ""):
            reloading.add(package)
    return sorted(reloading)


def archive_reloads(deb: Path, folder: Path) -> bool:
    """Its scripts are unpacked into folder. One that cannot be read counts as reloading."""
    unpacked = run(["dpkg-deb", "--control", str(deb), str(folder)])
    scripts = "\n".join(read_text(folder / name) or "" for name in _SCRIPTS)
    return bool(unpacked.rc or _RELOADS.search(scripts))


def defer_reload(action: str, packages: Iterable[str], containers: list[str]) -> None:
    if containers and (names := sorted(set(packages))):
        raise Problem(
            "deferred",
            f"{action} waits, because it would take the GPUs from a running container",
            "; ".join([f"{', '.join(names)} would reload systemd", *containers]),
            "Stop the container, or start it with CDI or with --device for each of these devices, and run again. "
            "gpufabric_allow_busy=true accepts the loss.",
        )


def require_no_harmful_reload(context: Context, action: str, installed: Iterable[str]) -> None:
    if containers := containers_at_risk(context):
        defer_reload(action, installed_that_reload(installed), containers)
