"""The node's own two keys. New ones wait beside the old until the other nodes are told of them."""

from __future__ import annotations

import json
import os
import pwd
from pathlib import Path
from typing import Any, TypedDict

from ..._base.as_user import hand_over
from ..._base.durable import move_into_place
from ..._base.files import flush, locked, read_json, read_text, remove, trusted_folder
from ..._base.problem import Problem
from ..._base.process import run
from ..._base.release import staging
from ..._os_packages.apt import ensure_packages
from ..._runtime.context import Context
from .files import SSHD, MeshFolder

_FILES = ("host", "host.pub", "user", "user.pub", "made_for.json")


class MadeFor(TypedDict):
    user: str
    rotation: str | None


class PublicKeys(TypedDict):
    host_key: str
    user_key: str
    made_for: MadeFor | None


def read_keys(folder: MeshFolder) -> PublicKeys | None:
    """The public halves of the keys that the node has, or is about to switch to."""
    return _read(folder.next_keys) or _read(folder.keys)


def has_next_keys(folder: MeshFolder) -> bool:
    """A part of a set is what a switch left when it was killed while it tidied up."""
    return _read(folder.next_keys) is not None


def ensure_keys(context: Context, user: str, rotation: str | None) -> dict[str, Any]:
    folder, wanted = MeshFolder(context.prefix), {"user": user, "rotation": rotation}

    def outdated() -> bool:
        return (keys := read_keys(folder)) is None or keys["made_for"] != wanted

    changed = outdated()
    if changed and not context.check_mode:
        ensure_openssh(context)
        with locked(trusted_folder(context.prefix, "mesh"), context.lock_timeout), staging(folder.path) as stage:
            if not outdated():  # another run made them while we waited, and may have told the other nodes
                return {"changed": False}
            for name in ("host", "user"):
                outcome = run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(stage / name)])
                if outcome.rc != 0:
                    raise Problem("mesh_keygen_failed", "ssh-keygen failed", outcome.last_line, "Check OpenSSH.")
            hand_over(stage / "user", pwd.getpwnam(user).pw_uid)
            (stage / "made_for.json").write_text(json.dumps(wanted))
            move_into_place(stage, folder.next_keys)
    return {"changed": changed}


def ensure_openssh(context: Context) -> None:
    programs = {SSHD: "openssh-server", "/usr/bin/ssh": "openssh-client"}
    ensure_packages(context, [package for program, package in programs.items() if not os.path.exists(program)])


def switch_keys(folder: MeshFolder) -> None:
    """By links, so that the new set stays whole until all of it is in place."""
    folder.keys.mkdir(exist_ok=True)
    for name in _FILES:
        remove(folder.keys / ".new")
        os.link(folder.next_keys / name, folder.keys / ".new")
        os.replace(folder.keys / ".new", folder.keys / name)
    flush(folder.keys)


def _read(folder: Path) -> PublicKeys | None:
    if not all((folder / name).is_file() for name in _FILES):
        return None
    host, user = ((read_text(folder / f"{name}.pub") or "").strip() for name in ("host", "user"))
    noted = read_json(folder / "made_for.json") or {}
    made_for = MadeFor(user=noted["user"], rotation=noted.get("rotation")) if "user" in noted else None
    return {"host_key": host, "user_key": user, "made_for": made_for}
