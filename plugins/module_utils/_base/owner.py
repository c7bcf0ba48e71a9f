"""Whose a program is. Root runs it only as that user, who could otherwise make root run anything."""

from __future__ import annotations

import contextlib
import os
import pwd
from typing import TypedDict

from .sysroot import walk_path


class Owner(TypedDict):
    uid: int
    name: str


def controlling_user(*paths: str) -> int:
    """The ordinary user who owns one of the paths, or a folder or link on the way to it; else root.

    Earlier paths and deeper folders count first. Where root is squashed and cannot look into a folder,
    that folder is the deepest.
    """
    for path in paths:
        steps: list[str] = []
        with contextlib.suppress(OSError):
            steps.extend(walk_path(path))
        for step in reversed(steps):
            with contextlib.suppress(OSError):
                uid = os.lstat(step).st_uid
                if uid:
                    return uid
    return 0


def other_owner(*paths: str) -> Owner | None:
    """The controlling user, unless that is root or ourselves."""
    uid = controlling_user(*paths)
    if uid in (0, os.geteuid()):
        return None
    try:
        return {"uid": uid, "name": pwd.getpwuid(uid).pw_name}
    except KeyError:  # as for a folder that is mounted into a container
        return {"uid": uid, "name": str(uid)}
