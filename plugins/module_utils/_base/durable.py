"""Folders that a crash leaves either old or new, and scratch space that a crash does not leave for good."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import tempfile
from pathlib import Path
from typing import Iterator

from .files import flush, remove, try_lock

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def move_into_place(staged: Path, folder: Path) -> None:
    """The content reaches the disk before the name does. What was at folder is removed."""
    for parent, _folders, names in os.walk(staged):
        for path in (*(Path(parent, name) for name in names), Path(parent)):
            if not path.is_symlink():
                flush(path)
    aside = folder.with_name(".replaced")
    remove(aside)
    if not _exchange(staged, folder):
        if folder.exists():
            folder.rename(aside)
        staged.rename(folder)
    flush(folder.parent)
    remove(staged)
    remove(aside)


def _exchange(one: Path, other: Path) -> bool:
    """False where one is missing, or the file system cannot swap two names in one step, as NFS cannot."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    return swap is not None and swap(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0


@contextlib.contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A folder in parent that is gone afterwards, or, if this process is killed, when the next one is made."""
    sweep(parent)
    with tempfile.TemporaryDirectory(prefix=_scratch_prefix(), dir=parent) as name, _claim(Path(name)):
        Path(name).chmod(0o755)  # other users work in it too
        yield Path(name)


def sweep(parent: Path) -> None:
    """Remove the scratch folders whose process is gone. An empty one may not have been claimed yet."""
    for folder in parent.glob(f"{_scratch_prefix()}*"):
        with contextlib.suppress(OSError):
            if os.listdir(folder):
                with _claim(folder) as abandoned:
                    if abandoned:
                        shutil.rmtree(folder)


def _scratch_prefix() -> str:
    # On a network file system, the lock of a folder is not seen by other nodes.
    return f".scratch-{os.uname().nodename}+"


@contextlib.contextmanager
def _claim(folder: Path) -> Iterator[bool]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        claimed = False
        with contextlib.suppress(OSError):  # some file systems have no locks
            claimed = try_lock(handle)
        yield claimed
    finally:
        os.close(handle)
