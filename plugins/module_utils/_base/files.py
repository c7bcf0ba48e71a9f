"""File operations that are safe to interrupt and safe to do as root."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import hashlib
import json
import os
import shutil
import stat
import tempfile
import time
from pathlib import Path
from typing import Any, Iterable, Iterator

from .problem import Problem
from .sysroot import walk_path


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        for block in iter(lambda: stream.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def json_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_atomically(path: Path, text: str | Iterable[str], mode: int = 0o644, *, durable: bool = True) -> None:
    handle, temporary = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "w", encoding="utf-8") as stream:
            stream.writelines([text] if isinstance(text, str) else text)
            stream.flush()
            os.fchmod(handle, mode)
            if durable:
                os.fsync(handle)
        os.replace(temporary, path)
        if durable:
            flush(path.parent)
    finally:
        remove(Path(temporary))


def flush(path: Path) -> None:
    """Send a file's content, or a folder's names, to the disk."""
    try:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EACCES):  # not every folder can be synced, or read
            raise


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None


def read_json(path: Path) -> dict[str, Any] | None:
    """The object in path, or None when the file is missing or damaged."""
    try:
        value = json.loads(read_text(path) or "")
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def running_pid(pid_file: str, name: str) -> int | None:
    """The process in a pid file, if it is alive and still that program."""
    pid = (read_text(Path(pid_file)) or "").strip()
    status = read_text(Path("/proc", pid, "stat")) if pid.isdigit() else None
    return int(pid) if status and f"({name}) " in status and ") Z " not in status else None


def link_target(path: Path) -> str | None:
    return os.readlink(path) if path.is_symlink() else None


def point(link: Path, target: str) -> None:
    """Make link point at target in one step."""
    temporary = link.with_name(f".{link.name}.new")
    remove(temporary)
    temporary.symlink_to(target)
    os.replace(temporary, link)
    flush(link.parent)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


@contextlib.contextmanager
def locked(folder: Path, timeout: float) -> Iterator[None]:
    """Keep a second run out of folder, which is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder / ".lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        deadline = time.monotonic() + timeout
        while not try_lock(handle):
            if time.monotonic() > deadline:
                raise Problem("locked", "another run is at work here", str(folder), "Run again when it has ended.")
            time.sleep(0.2)
        yield
    finally:
        os.close(handle)


def try_lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def why_untrusted(folder: str, also: int = 0) -> str | None:
    """How a user other than root, ourselves and also could swap what is kept under folder, if they could."""
    steps = ["/"]
    with contextlib.suppress(OSError):  # a loop of links
        steps.extend(walk_path(str(Path(folder).absolute())))
    for path in reversed(steps):
        try:
            status = os.lstat(path)
        except OSError:
            continue
        if status.st_uid not in (0, os.geteuid(), also):
            return f"{path} belongs to uid {status.st_uid}"
        shared = status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and os.geteuid() == 0)
        # In a sticky folder such as /tmp, others cannot replace an entry of ours.
        if shared and not stat.S_ISLNK(status.st_mode) and (path == steps[-1] or not status.st_mode & stat.S_ISVTX):
            return f"{path} is writable by other users"
    return None


def trusted_folder(folder: str, *below: str) -> Path:
    """The path below folder. The folder is made first and checked then, so that nobody can slip one in."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    reason = why_untrusted(folder)
    if reason:
        raise untrusted(folder, reason)
    return Path(folder, *below)


def untrusted(folder: str, reason: str) -> Problem:
    return Problem(
        "folder_untrusted",
        f"another user could swap the files under {folder}",
        reason,
        "Choose a folder that only root can write, or correct its owner and mode.",
    )
