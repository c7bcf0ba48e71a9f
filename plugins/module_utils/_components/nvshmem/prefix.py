"""One complete, versioned NVSHMEM prefix, proven before it becomes the current one."""

from __future__ import annotations

import os
import re
import stat
import sys
from pathlib import Path

from ..._base.elf import NVSHMEM_LIBRARY, read_library, require_no_build_folder
from ..._base.files import link_target, locked, trusted_folder
from ..._base.mounts import require_exec
from ..._base.problem import Problem
from ..._base.process import NOBODY, run
from ..._base.release import damage, publish, staging, switch
from ..._base.unpack import unpack
from ..._build.store import local_store
from ..._fetch.sources import fetch_tree
from ..._runtime.context import Context
from ..._runtime.records import Comparison, ModuleResult
from .records import NvshmemSource

REQUIRED = ("include/nvshmem.h", "lib/libnvshmem_device.a", f"lib/{NVSHMEM_LIBRARY}")
_ASK_VERSION = """
import ctypes, sys
parts = [ctypes.c_int() for index in range(3)]
ctypes.CDLL(sys.argv[1]).nvshmemx_vendor_get_version_info(*map(ctypes.byref, parts))
print(*(part.value for part in parts), sep=".")
"""
_OTHER_COPY = "Take NVSHMEM from elsewhere with nvshmem_from, or repair this copy."


def ensure_nvshmem(context: Context, name: str, version: str, source: NvshmemSource, reinstall: bool) -> ModuleResult:
    release, links = Path(context.prefix, "nvshmem", name), Path(context.home, "nvshmem")
    before = os.path.basename(link_target(links / "current") or "")
    stage_anew = reinstall or damage(release) is not None
    changed = stage_anew or before != name
    diff = Comparison(before=f"{before}\n", after=f"{name}\n")
    result = ModuleResult(changed=changed, path=str(release), diff=diff)
    if context.check_mode or not changed:
        return result
    with locked(trusted_folder(context.prefix, "nvshmem"), context.lock_timeout), staging(release.parent) as stage:
        require_exec(release.parent)
        staged = _stage(context, source, version, stage) if stage_anew else None
        # Only an environment's first link to a whole release changes nothing that a job can have loaded.
        if before or (release.exists() and (staged or links.exists())):
            context.require_idle("replacing NVSHMEM")
        if staged:
            publish(staged, release)
        switch(release, links)
    return result


def header_version(prefix: Path) -> str | None:
    text = _header(prefix, "nvshmem_version.h")
    parts = [re.search(rf"^#define NVSHMEM_VENDOR_{p}_VERSION (\d+)", text, re.M) for p in ("MAJOR", "MINOR", "PATCH")]
    return ".".join(part.group(1) for part in parts if part) if all(parts) else None


def has_ibgda(prefix: Path) -> bool:
    defined = re.search(r"^#define NVSHMEM_IBGDA_SUPPORT\b", _header(prefix, "nvshmem_build_options.h"), re.M)
    return bool(defined) and any(prefix.glob("lib/nvshmem_transport_ibgda.so*"))


def _stage(context: Context, source: NvshmemSource, version: str, stage: Path) -> Path:
    tree = stage / "tree"
    if source["type"] == "artifact":
        unpack(local_store(context.prefix).verified_archive(source["name"]), tree)
        if "file" in source:  # a wheel or an archive that was only passed on
            packed = (tree / source["file"]).rename(stage / "packed")
            unpack(packed, tree)
    else:
        fetch_tree(context, source, tree)
    # A wheel, an archive and a folder each hold the prefix at another depth.
    headers = sorted(tree.rglob("include/nvshmem.h"), key=lambda path: len(path.parts))
    prefix = headers[0].parent.parent if headers else tree
    missing = [name for name in REQUIRED if not (prefix / name).exists()]
    if missing:
        raise Problem("nvshmem_incomplete", "this NVSHMEM lacks files", ", ".join(missing), _OTHER_COPY)
    # Wheels up to 3.8.0 lack the name that linkers look for.
    if not (prefix / "lib/libnvshmem_host.so").exists():
        (prefix / "lib/libnvshmem_host.so").symlink_to(NVSHMEM_LIBRARY)
    _prove(prefix, version, source["uid"] if source["type"] == "folder" else None)
    return prefix


def _prove(prefix: Path, version: str, uid: int | None) -> None:
    if not has_ibgda(prefix):
        evidence = "no NVSHMEM_IBGDA_SUPPORT in nvshmem_build_options.h, or no nvshmem_transport_ibgda.so"
        raise Problem("nvshmem_no_ibgda", "this NVSHMEM was built without IBGDA", evidence, _OTHER_COPY)
    require_no_build_folder(prefix / "lib" / NVSHMEM_LIBRARY, read_library(prefix / "lib" / NVSHMEM_LIBRARY))
    # The library may have been a user's, or built with a user's toolkit, so root does not load it.
    reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in prefix.parents)
    uid = NOBODY if reachable else uid
    loaded = run([sys.executable, "-I", "-c", _ASK_VERSION, str(prefix / "lib" / NVSHMEM_LIBRARY)], uid=uid)
    if loaded.rc != 0:
        raise Problem("nvshmem_not_loadable", "the NVSHMEM host library does not load", loaded.last_line, _OTHER_COPY)
    headers, library = header_version(prefix), loaded.stdout.strip()
    if {headers, library} != {version}:
        raise Problem(
            "nvshmem_wrong_version",
            f"this NVSHMEM is not version {version}",
            f"its headers say {headers}, its library says {library}",
            "Set nvshmem_version to the version that this source holds.",
        )


def _header(prefix: Path, name: str) -> str:
    # Their folders have moved between releases.
    return "\n".join(path.read_text(errors="replace") for path in sorted((prefix / "include").rglob(name)))
