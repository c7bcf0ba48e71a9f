"""Work on a user's files with that user's rights: NFS squashes root, and root must not follow a user's links."""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path
from typing import Callable, Iterator, TypeVar

from .isolate import IsolationError, isolated
from .problem import Problem, explained_os_errors
from .process import become, log_in

_Value = TypeVar("_Value")


def as_user(uid: int | None, work: Callable[[], _Value], timeout: float = 3600) -> _Value:
    """The JSON value that work returns when uid runs it, so a tuple may come as a list. Its Problem is raised here."""
    if uid is None or uid == 0 or os.geteuid() != 0:
        return work()

    def switched() -> dict[str, object]:
        log_in(os.environ, uid)
        become(uid)()
        try:
            with explained_os_errors():
                return {"value": work()}
        except Problem as problem:
            return {"finding": problem.finding.record()}

    try:
        answer = isolated(switched, timeout=timeout)
    except IsolationError as error:
        remedy = "Check that user's file system; a hung NFS mount is the usual cause."
        raise Problem("user_step_failed", f"a step that runs as uid {uid} failed", str(error), remedy) from error
    if "finding" in answer:
        raise Problem.from_finding(answer["finding"])
    return answer["value"]


@contextlib.contextmanager
def effective_user(uid: int | None) -> Iterator[None]:
    """For opening a file that this process must keep open, which as_user's child cannot do."""
    switch = bool(uid) and os.geteuid() == 0
    if switch and uid:
        os.seteuid(uid)
    try:
        yield
    finally:
        if switch:
            os.seteuid(0)


def hand_over(path: Path, uid: int | None) -> None:
    """Give a file or folder of root's to uid."""
    if uid and os.geteuid() == 0:
        os.lchown(path, uid, -1)


def hand_over_tree(folder: Path, uid: int | None) -> None:
    """From the bottom up: in a folder that is already theirs, the user could put a link in our way."""
    for parent, folders, files in os.walk(folder, topdown=False):
        for name in (*folders, *files):
            hand_over(Path(parent, name), uid)
    hand_over(folder, uid)


def drop_foreign_bytecode(folder: Path) -> None:
    """An import by root leaves caches in a user's folder that the user cannot delete. No link is followed."""
    with contextlib.suppress(OSError):  # root may be squashed, and then has left nothing
        for path, _folders, names, handle in os.fwalk(folder) if os.geteuid() == 0 else ():
            if os.path.basename(path) == "__pycache__":
                owner = os.stat("..", dir_fd=handle).st_uid
                if owner not in (0, os.fstat(handle).st_uid):
                    for name in (name for name in names if name.endswith(".pyc")):
                        os.unlink(name, dir_fd=handle)


def copy_from_user(source: Path, destination: Path, uid: int | None) -> None:
    """Read source as uid, into a new file of ours."""
    destination.touch(0o600)
    hand_over(destination, uid)
    as_user(uid, lambda: str(shutil.copyfile(source, destination)))
    os.chown(destination, os.geteuid(), -1)


def login_uid() -> int:
    """The user that Ansible logged in as."""
    return int(os.environ.get("SUDO_UID") or os.getuid())
