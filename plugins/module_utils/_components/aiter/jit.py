"""A folder in which AITER keeps the kernels that it compiles at run time, and the locks of those builds."""

from __future__ import annotations

import json
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from ..._base.as_user import as_user
from ..._base.files import read_json, read_text, remove, write_atomically
from ..._base.mounts import network_identity
from ..._base.owner import controlling_user
from ..._base.release import MANIFEST

if TYPE_CHECKING:
    from .records import BuiltFor

STAMP = ".gpufabric-kernels.json"
LOCKS = ("build/lock_*", "build/*/build/lock", "build/*/build/.ninja_lock")
Holder = Literal["running", "gone", "unknown"]


class JitState(TypedDict):
    exists: bool
    kernels: int
    older_than_aiter: bool
    built_for: dict[str, object] | None  # whatever the folder's stamp says
    locks: list[str]
    holder: Holder | None  # of the locks


class JitFolder:
    """`package` is the folder of the AITER in use. Files are read and removed as the JIT folder's owner."""

    def __init__(self, path: str, package: str) -> None:
        self.path, self._release = Path(path), Path(package).parent
        self._uid = controlling_user(path)

    def describe(self) -> JitState:
        found, lock_owners = as_user(self._uid, self._contents, 60)
        if found["locks"]:
            found["holder"] = self._holder(lock_owners)
        return found

    def remove_locks(self, locks: list[str]) -> None:
        _remove_all([self.path / name for name in locks])

    def clear(self) -> None:
        _remove_all([Path(path) for path in as_user(self._uid, lambda: list(map(str, self._compiled())))])

    def stamp(self, built_for: BuiltFor) -> None:
        as_user(self._uid, lambda: write_atomically(self.path / STAMP, json.dumps(built_for, sort_keys=True)))

    def _compiled(self) -> list[Path]:
        """Kernels and their object files, except those that came with the wheel."""
        shipped = {self._release / name for name in (read_json(self._release / MANIFEST) or {}).get("files", ())}
        kept = shipped | {parent for path in shipped if self.path in path.parents for parent in path.parents}
        return sorted({*self.path.glob("*.so"), *self.path.glob("build/*")} - kept)

    def _contents(self) -> tuple[JitState, list[int | None]]:
        # AITER leaves its .steal files in place, and they block nothing.
        locks = sorted(path for pattern in LOCKS for path in self.path.glob(pattern) if path.suffix != ".steal")
        kernels = [path for path in self._compiled() if path.suffix == ".so"]
        manifest = self._release / MANIFEST
        installed = manifest.stat().st_mtime if manifest.exists() else 0
        state: JitState = {
            "exists": self.path.is_dir(),
            "kernels": len(kernels),
            "older_than_aiter": any(path.lstat().st_mtime < installed for path in kernels),
            "built_for": read_json(self.path / STAMP),
            "locks": [str(path.relative_to(self.path)) for path in locks],
            "holder": None,
        }
        return state, [_owner(path) for path in locks]

    def _holder(self, owners: list[int | None]) -> Holder:
        """A builder has its lock open, and ninja works inside the build folder."""
        build = os.path.realpath(self.path / "build") + "/"
        hidden = self._others_may_use_it()
        for process in self._processes():
            try:
                if any(f"{path}/".startswith(build) for path in _paths_in_use(process)):
                    return "running"
            except PermissionError:
                hidden = hidden or _owner(process) in owners
            except OSError:
                continue  # it has ended
        return "unknown" if hidden else "gone"

    def _processes(self) -> list[Path]:
        return list(Path("/proc").glob("[0-9]*"))

    def _others_may_use_it(self) -> bool:
        """Processes of other nodes, and those outside this container, cannot be seen from here."""
        if network_identity(os.path.realpath(self.path), read_text(Path("/proc/self/mountinfo")) or ""):
            return True
        in_container = os.path.exists("/.dockerenv") or os.path.exists("/run/.containerenv")
        return in_container and self.path.stat().st_dev != os.stat("/").st_dev


def is_stale(described: JitState, built_for: BuiltFor) -> bool:
    if not described["kernels"]:
        return False
    return described["built_for"] != dict(built_for) if described["built_for"] else described["older_than_aiter"]


def jit_folders(package: str, named: list[str]) -> list[JitFolder]:
    paths = [f"{package}/jit", os.environ.get("AITER_JIT_DIR", ""), *named]
    return [JitFolder(path, package) for path in dict.fromkeys(map(os.path.normpath, paths)) if os.path.isabs(path)]


def warmup_record(home: str) -> Path:
    return Path(home, "aiter", "warmup.json")


def _remove_all(paths: list[Path]) -> None:
    """Each as the user who has its folder: where all may write, `build` may be somebody's link to anywhere."""
    for path in paths:
        as_user(controlling_user(str(path.parent)), partial(remove, path))


def _owner(path: Path) -> int | None:
    try:
        return path.lstat().st_uid
    except FileNotFoundError:
        return None


def _paths_in_use(process: Path) -> list[str]:
    paths = []
    for link in [process / "cwd", *(process / "fd").iterdir()]:
        try:
            paths.append(os.readlink(link))
        except FileNotFoundError:
            continue  # closed meanwhile
    return paths
