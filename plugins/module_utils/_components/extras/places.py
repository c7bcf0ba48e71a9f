"""Put downloaded files and git checkouts where the user wants them, and lose nothing that was there."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Iterator

from ..._base.as_user import as_user, copy_from_user, hand_over
from ..._base.files import sha256_of, untrusted, why_untrusted
from ..._base.owner import controlling_user, other_owner
from ..._base.problem import Problem
from ..._base.release import FileDescription, describe
from ..._fetch.download import download
from ..._fetch.git import clone
from ..._runtime.context import Context
from .records import COMMIT_NOTE, checked_out


def put_file(context: Context, url: str, sha256: str | None, path: Path, ours: bool, uid: int) -> FileDescription:
    """Returns the file's description. Another's file that is in the way is kept beside it."""
    writer = _writer(path, uid)

    def put(fresh: Path) -> FileDescription:
        if path.is_dir():
            raise Problem("path_taken", f"{path} is a folder", "", "Give dest with the file's name.")
        if not (path.is_file() and sha256_of(path) == sha256) or (os.geteuid() == 0 and not ours and _planted(path)):
            download(context, _readable_copy(url, fresh.with_name("copy")), sha256, fresh)
            if not ours and path.exists() and sha256_of(path) != sha256_of(fresh):
                path.rename(_aside(path))
            os.replace(fresh, path)
        return describe(path)

    with _stage(path, writer) as stage:
        return as_user(writer, lambda: put(stage / "file"))


@contextlib.contextmanager
def checkout(context: Context, url: str, commit: str, path: Path, uid: int) -> Iterator[None]:
    """Have that commit at path. The one before it is kept beside it, and comes back if the body fails."""
    if not uid:
        _refuse_others(path)
    before, writer = checked_out(path, uid), _writer(path, uid)
    if before == commit:
        yield
        return
    if before is None and as_user(writer, lambda: os.path.lexists(path) and bool(os.listdir(path))):
        summary = f"{path} exists, and gpufabric did not make it"
        raise Problem("path_taken", summary, "", "Move it away, or choose another path.")

    def fetch(fresh: Path) -> None:
        clone(context, url, commit, fresh)
        (fresh / COMMIT_NOTE).write_text(commit)

    previous = Path(as_user(writer, lambda: str(_aside(path))))
    with _stage(path, writer) as stage:
        if not writer:
            hand_over(stage, uid)
        as_user(uid, lambda: fetch(stage / "checkout"))
        if before:
            as_user(writer, lambda: os.rename(path, previous))
        as_user(writer, lambda: os.rename(stage / "checkout", path))
        try:
            yield
        except Problem:
            if before:
                as_user(writer, lambda: os.rename(path, stage / "checkout"))
                as_user(writer, lambda: os.rename(previous, path))
            raise


def _writer(path: Path, uid: int) -> int:
    """Root where only root can write; elsewhere the environment's owner, or if that is root, the folder's."""
    return (uid or controlling_user(str(path.parent))) if why_untrusted(str(path.parent)) else 0


def _refuse_others(path: Path) -> None:
    if owner := other_owner(str(path)):
        raise untrusted(str(path), f"it, or a folder or link on the way to it, belongs to uid {owner['uid']}")


def _planted(path: Path) -> bool:
    """In a folder such as /tmp, the right content may be a user's, who could change it later."""
    return bool(why_untrusted(str(path.parent)) and other_owner(str(path)))


def _readable_copy(url: str, copy: Path) -> str:
    """A user's file is read as that user, since it may be a link to what only root can read."""
    if url.startswith("/") and os.geteuid() == 0 and (uid := controlling_user(url)):
        copy.parent.chmod(0o711)
        copy_from_user(Path(url), copy, uid)
        return str(copy)
    return url


def _aside(path: Path) -> Path:
    number = 1
    while os.path.lexists(f"{path}.previous-{number}"):
        number += 1
    return Path(f"{path}.previous-{number}")


@contextlib.contextmanager
def _stage(path: Path, writer: int) -> Iterator[Path]:
    def make() -> str:
        path.parent.mkdir(parents=True, exist_ok=True)
        if os.geteuid() == 0:  # somebody may have made it first
            _refuse_others(path.parent)
        return tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent)

    stage = Path(as_user(writer, make))
    try:
        yield stage
    finally:
        as_user(writer, lambda: shutil.rmtree(stage, ignore_errors=True))
