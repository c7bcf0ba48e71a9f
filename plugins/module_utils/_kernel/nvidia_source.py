"""Print the folder of NVIDIA's kernel sources that match the driver. DKMS runs a copy of this at each build of gdrdrv.

GDRCopy's own Makefile takes the first tree that it finds, which may be an old driver's.
"""

from __future__ import annotations

import glob
import os
import re
import subprocess
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the copy stands alone
    from .records import SourceTree

_TREES = ("usr/src/nvidia*", "usr/src/kernel-modules/nvidia*")
_INSIDE = ("nvidia", "kernel-open/nvidia", "kernel/nvidia")
_VERSION = r"\d{3,}\.\d+(?:\.\d+)?"


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def trees(root: str = "/") -> list[SourceTree]:
    """Each source tree, with its version and flavour."""
    found: list[SourceTree] = []
    for top in sorted(path for pattern in _TREES for path in glob.glob(os.path.join(root, pattern))):
        for folder in (os.path.join(top, inside) for inside in _INSIDE):
            if os.path.exists(f"{folder}/nv-p2p.h"):
                stated = re.search(rf'NV_VERSION_STRING=\\?"({_VERSION})', _read(f"{folder}/../Kbuild"))
                version = stated or re.search(f"({_VERSION})", os.path.basename(top))
                code = _read(f"{folder}/nv.c") + _read(f"{folder}/nv-frontend.c")
                found.append(
                    {"path": folder, "version": version[1] if version else None, "flavor": _flavor(code, folder)}
                )
    return found


def _flavor(code: str, folder: str) -> str | None:
    licences = re.findall(r'MODULE_LICENSE\("([^"]*)"\)', code)
    if len(set(licences)) == 1:
        return "open" if "GPL" in licences[0] else "proprietary"
    # Some releases hold both licences behind an #if. Only the proprietary tree has NVIDIA's binary.
    return ("proprietary" if glob.glob(f"{folder}/nv-kernel*.o_binary") else "open") if licences else None


def choose(candidates: list[SourceTree], version: str | None, flavor: str | None) -> str | None:
    fitting = (t for t in candidates if t["version"] == version and (not flavor or t["flavor"] in (flavor, None)))
    return next((tree["path"] for tree in fitting), None) if version else None


def _loaded() -> tuple[str | None, str | None]:
    banner = _read("/proc/driver/nvidia/version").partition("\n")[0]
    version = re.search(rf"\s({_VERSION})(\s|$)", banner)
    return version and version[1], "open" if "Open Kernel Module" in banner else "proprietary"


def _installed(kernel: str) -> tuple[str | None, str | None]:
    command = ["/sbin/modinfo", "-k", kernel, "nvidia", "nvidia-current", "nvidia-current-open"]
    facts = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    version = re.search(rf"^version:\s*({_VERSION})", facts, re.MULTILINE)
    return version and version[1], "open" if re.search(r"^license:.*GPL", facts, re.MULTILINE) else "proprietary"


if __name__ == "__main__":
    # While the driver is being upgraded, the loaded one's sources are gone already.
    sys.stdout.write(
        choose(trees(), *_loaded()) or choose(trees(), *_installed(sys.argv[1])) or "NVIDIA_DRIVER_MISSING"
    )
