"""The files that the facts are read from, for a tree that `sysroot` can read elsewhere."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
import tempfile
from pathlib import Path
from typing import TypedDict

from .._base.isolate import isolated
from .._base.secrets import mask
from .._base.sysroot import Sysroot, walk_path
from .._facts.collect import collect

# Of any file that is not named here, only its presence is saved.
_WHOLE = re.compile(
    r"/sys/|/proc/(driver/|sys/(kernel|net)/|net/(route|fib_trie|if_inet6)$|devices$|modules$|meminfo$|\d+/(comm|limits|cgroup)$)"
    r"|/(etc|usr/lib)/os-release$|/etc/nvidia-imex/nodes_config|.*/(version\.json|\.info/version)$"
)
_PARTS = {
    r"/proc/cmdline": r"(?<!\S)(?:\w*iommu[\w.]*|pci|module\.sig_enforce|lockdown)=\S+",
    r"/proc/cpuinfo": r"^flags.*",
    r"/proc/mounts": r"^\S+ /(?:dev|run)/shm .*",
    r"/proc/1/status": r"^CapEff:.*",
    r"/etc/security/limits\..*": r"^[^#\n]*memlock.*",
    r"/etc/ssh/sshd_config.*": r"(?i)^\s*UsePAM.*",
    r"/etc/nvidia-imex/config\.cfg": r"^IMEX_NODE_CONFIG_FILE=.*",
    r"/var/lib/dpkg/status": r"^Package: (?:libibverbs1|doca-|mlnx-|nvidia-).*\n(?:.+(?:\n|\Z))+",
    r"/etc/(environment|nccl\.conf)": r"^(?:export )?(?:NCCL|NVSHMEM|HSA|GLOO)_(?!\w*(?:KEY|TOKEN|PASS))\w+=.*",
    r".*/include/cuda\.h": r"^#define CUDA_VERSION .*",
    r"/usr/bin/ofed_info": r"(?:MLNX_OFED_LINUX|OFED-internal)-[\d.-]+",
    r"/opt/amazon/efa_installed_packages": r"EFA installer version:.*",
}


class Snapshot(TypedDict):
    folders: list[str]
    files: dict[str, str]  # the content in base64
    links: dict[str, str]


class _Recorder(Sysroot):
    """Notes each path that is asked for, and how much of it is read. Child processes read, so notes go to a file."""

    def __init__(self, path: str, notes: Path) -> None:
        super().__init__(path)
        self.live, self._notes = False, notes

    def _note(self, path: str, size: int = 0) -> None:
        with self._notes.open("a") as notes:
            notes.write(json.dumps([path, size]) + "\n")

    def real(self, path: str) -> str:
        self._note(path)
        return super().real(path)

    def data(self, path: str, limit: int = 1 << 20, offset: int = 0) -> bytes | None:
        self._note(self.real(path), offset + limit)
        return super().data(path, limit, offset)

    def link_name(self, path: str) -> str | None:
        self._note(path)
        return super().link_name(path)

    def names(self, path: str) -> list[str] | None:
        names = super().names(path)
        for name in names or ():
            self._note(f"{path}/{name}")
        return names


def take_snapshot(sysroot: str, timeout: int) -> Snapshot:
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder, "notes")
        collect(sysroot=_Recorder(sysroot, notes), timeout=timeout)
        sizes = dict(sorted(map(json.loads, notes.read_text().splitlines())))  # the largest comes last, and stays
    return isolated(lambda: _gather(sysroot, sizes), timeout=timeout)


def _gather(sysroot: str, sizes: dict[str, int]) -> Snapshot:
    root, base = Sysroot(sysroot), os.path.realpath(sysroot).rstrip("/")
    folders, files, links = set(), {}, {}
    for step in {step for path in sizes for step in _steps(path, base)}:
        if os.path.islink(base + step):
            with contextlib.suppress(OSError):  # a process has ended
                links[step] = os.path.normpath(os.path.join(os.path.dirname(step), os.readlink(base + step)))
        elif os.path.isdir(base + step):
            folders.add(step)
        elif os.path.exists(base + step) and (content := _content(root, step, sizes.get(step, 0))) is not None:
            files[step] = base64.b64encode(content).decode()
    return {"folders": sorted(folders), "files": files, "links": links}


def _steps(path: str, base: str) -> list[str]:
    try:
        return list(walk_path(path, base))
    except (OSError, ValueError):
        return []


def _content(root: Sysroot, path: str, size: int) -> bytes | None:
    part = next((part for name, part in _PARTS.items() if re.fullmatch(name, path)), None)
    if size and part:
        return mask("\n".join(re.findall(part, root.text(path, size) or "", re.MULTILINE))).encode()
    return root.data(path, size) if size and _WHOLE.match(path) else b""
