"""Kernel modules: which there are, and loading one with a cause when that fails."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._base.files import read_text
from .._base.problem import Problem
from .._base.process import run

SIGNING_REMEDY = (
    "Enrol DKMS's key with mokutil --import /var/lib/dkms/mok.pub (on Ubuntu, /var/lib/shim-signed/mok/MOK.der) "
    "and confirm it on the console at the next boot; or set mok_signing_key in /etc/dkms/framework.conf."
)
DKMS_TREE = Path("/var/lib/dkms")
_DPKG_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def is_loaded(name: str) -> bool:
    return (read_text(Path("/sys/module", name, "initstate")) or "").strip() == "live"


def dkms_has_installed(name: str) -> bool:
    """For the running kernel. DKMS files a module under uname's architecture, or dpkg's if a package asked for it."""
    system = os.uname()
    architectures = {system.machine, _DPKG_ARCHITECTURES.get(system.machine, system.machine)}
    return any((DKMS_TREE / name / f"kernel-{system.release}-{each}").exists() for each in architectures)


def installed(pattern: str) -> list[str]:
    """The running kernel's modules whose names match, with _ for -."""
    listing = read_text(Path("/lib/modules", os.uname().release, "modules.dep")) or ""
    names = (name.replace("-", "_") for name in re.findall(r"^[^:\n]*?([^/:\n]+)\.ko[.\w]*:", listing, re.MULTILINE))
    return sorted({name for name in names if re.fullmatch(pattern, name)})


def load(name: str, remedy: str) -> None:
    outcome = run(["modprobe", name], timeout=300)
    if outcome.rc == 0 and is_loaded(name):
        return
    raise load_failure(name, outcome.last_line, run(["dmesg"]).stdout, remedy)


def load_failure(name: str, message: str, kernel_log: str, remedy: str) -> Problem:
    if re.search("Key was rejected|Required key not available", message):
        return Problem("module_key_rejected", f"Secure Boot refuses the module {name}", message, SIGNING_REMEDY)
    logged = [line for line in kernel_log.splitlines() if name in line.replace("-", "_")][-3:]
    return Problem("module_not_loadable", f"the module {name} does not load", "\n".join([message, *logged]), remedy)
