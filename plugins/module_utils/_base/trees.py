"""Folders of source code: their digest, and a copy as a tar file. Used on nodes and on the controller."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Iterator

from .files import link_target, sha256_of
from .problem import Problem

MOST_FILES = 500_000
_BUILD_FOLDERS = ("build", "build-cmake", "dist", ".venv")


def digest_of(path: Path) -> str:
    """The sha256 of a file, or a digest of a folder's names and contents that ignores .git."""
    if not path.is_dir():
        return sha256_of(path)
    digest = hashlib.sha256()
    for file in _files(path, history=False):
        digest.update(os.fsencode(f"{file.relative_to(path)}\0{link_target(file) or sha256_of(file)}\0"))
    return digest.hexdigest()


def pack(folder: Path, archive: Path, *, sources_only: bool = False, follow_links: bool = False) -> None:
    import tarfile  # slow to load, and every observation imports this file

    with tarfile.open(archive, "w", dereference=follow_links) as tar:
        if not sources_only:
            tar.add(folder, arcname=".")
            return
        for file in _files(folder, history=True):
            tar.add(file, arcname=f"source/{file.relative_to(folder)}")
        if (folder / ".git/refs").is_dir():  # git needs this folder even when it is empty
            tar.add(folder / ".git/refs", arcname="source/.git/refs", recursive=False)


def _files(root: Path, history: bool) -> Iterator[Path]:
    """What an earlier build left in the folder is no source."""

    def fail(error: OSError) -> None:
        raise error

    count = 0
    for parent, folders, names in os.walk(root, onerror=fail):
        skipped = {"__pycache__", *(() if history else (".git",)), *(_BUILD_FOLDERS if parent == str(root) else ())}
        folders[:] = sorted(name for name in folders if name not in skipped and not name.endswith(".egg-info"))
        paths = (Path(parent, name) for name in sorted({*names, *folders} - skipped))
        yield from (path for path in paths if path.is_symlink() or path.is_file())
        count += len(names)
        if count > MOST_FILES:
            raise Problem(
                "source_too_large", f"{root} has more than {MOST_FILES} files", "", "Name the project's folder."
            )
