"""Versioned folders: stage, prove, then switch. A manifest tells later whether a folder is still whole."""

from __future__ import annotations

import contextlib
import json
import os
import stat
from pathlib import Path
from typing import Iterator, TypedDict

from .durable import move_into_place
from .files import link_target, point, read_json, remove, sha256_of, write_atomically

MANIFEST = ".gpufabric.json"


class FileDescription(TypedDict, total=False):
    """A link has only `link`, and a file all the rest."""

    link: str
    size: int
    mtime: int | None  # without it, the content is always read
    sha256: str


def is_description(stored: object) -> bool:
    return isinstance(stored, dict) and ("link" in stored or {"size", "mtime", "sha256"} <= stored.keys())


def describe(path: Path) -> FileDescription:
    status = path.lstat()
    if stat.S_ISLNK(status.st_mode):
        return {"link": os.readlink(path)}
    return {"size": status.st_size, "mtime": status.st_mtime_ns, "sha256": sha256_of(path)}


def difference(path: Path, expected: FileDescription) -> str | None:
    """How path differs from its description. Content is read only when the file's time has moved."""
    try:
        status = path.lstat()
        if "link" in expected:
            same = link_target(path) == expected["link"]
        else:
            same = (
                stat.S_ISREG(status.st_mode)
                and status.st_size == expected["size"]
                and (status.st_mtime_ns == expected["mtime"] or sha256_of(path) == expected["sha256"])
            )
    except FileNotFoundError:
        return f"{path} is missing"
    except OSError as error:
        return f"{path} cannot be read: {error.strerror}"
    return None if same else f"{path} was changed"


def damage(release: Path) -> str | None:
    """The first thing wrong with a release, or None when it is whole."""
    files = (read_json(release / MANIFEST) or {}).get("files")
    if not isinstance(files, dict) or not all(map(is_description, files.values())):
        return f"{release / MANIFEST} is missing or damaged"
    return next(filter(None, (difference(release / name, entry) for name, entry in files.items())), None)


@contextlib.contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """An empty folder beside the releases, gone afterwards. The caller holds the lock on parent."""
    stage = parent / ".stage"
    remove(stage)
    stage.mkdir()
    try:
        yield stage
    finally:
        remove(stage)


def publish(staged: Path, release: Path) -> None:
    """Write the manifest and move a proven folder into place, over a damaged one if need be."""
    files = {
        str(path.relative_to(staged)): describe(path)
        for path in sorted(staged.rglob("*"))
        if (path.is_symlink() or path.is_file()) and "__pycache__" not in path.parts
    }
    write_atomically(staged / MANIFEST, json.dumps({"format": 1, "files": files}))
    move_into_place(staged, release)


def switch(release: Path, links: Path | None = None) -> None:
    """Point `current` at release, and `previous` at what it replaces. They lie beside it, or in the folder links."""
    links = links or release.parent
    current, wanted = link_target(links / "current"), os.path.relpath(release, links)
    if current == wanted:
        return
    links.mkdir(parents=True, exist_ok=True)
    if current:
        point(links / "previous", current)
    point(links / "current", wanted)
