"""Make the node's keys, and switch to them."""

from __future__ import annotations

import json
import os
import pwd
from pathlib import Path
from typing import Sequence

from ..._base.as_user import hand_over
from ..._base.durable import move_into_place
from ..._base.files import flush, locked, remove, trusted_folder
from ..._base.problem import Problem
from ..._base.process import run
from ..._base.release import staging
from ..._os_packages.database import PACKAGE_DB
from ..._os_packages.manager import ensure_packages
from ..._runtime.context import Context
from .files import OTHERS, SSHD, MeshFolder
from .keys import KEY_FILES, folder_in_use, read_keys
from .roster import USER


def ensure_keys(context: Context, user: str, rotation: str | None, others: Sequence[str] = ()) -> dict[str, bool]:
    """A user who comes or goes changes nobody else's keys."""
    folder, wanted = MeshFolder(context.prefix), {"user": user, "rotation": rotation}
    if malformed := [name for name in others if not USER.fullmatch(name)]:
        raise Problem("mesh_member_invalid", "a user's name is malformed", ", ".join(malformed), "Correct it.")

    def outdated() -> bool:
        keys = read_keys(folder)
        return keys is None or keys["made_for"] != wanted or set(keys.get("user_keys", ())) != set(others)

    changed = outdated()
    if changed and not context.check_mode:
        ensure_openssh(context)
        with locked(trusted_folder(context.prefix, "mesh"), context.lock_timeout), staging(folder.path) as stage:
            if not outdated():  # another run made them while we waited, and may have told the other nodes
                return {"changed": False}
            old, source = read_keys(folder), folder_in_use(folder)
            old = old if old and old["made_for"] == wanted else None
            _provide(stage / "host", stage / "host.pub", None, source if old else None)
            _provide(stage / "user", stage / "user.pub", user, source if old else None)
            for name in others:
                kept = source if old and name in old.get("user_keys", ()) else None
                _provide(stage / f"{OTHERS}{name}.key", stage / f"{OTHERS}{name}.public", name, kept)
            (stage / "made_for.json").write_text(json.dumps(wanted))
            move_into_place(stage, folder.next_keys)
    return {"changed": changed}


def _provide(private: Path, public: Path, owner: str | None, kept_in: Path | None) -> None:
    if kept_in:
        for path in (private, public):
            os.link(kept_in / path.name, path)
        return
    outcome = run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(private)])
    if outcome.rc != 0:
        remedy = "Run ssh-keygen -t ed25519 on the node to see why. It needs to make keys of that type."
        raise Problem("mesh_keygen_failed", "ssh-keygen failed", outcome.last_line, remedy)
    os.replace(f"{private}.pub", public)
    if owner:
        hand_over(private, pwd.getpwnam(owner).pw_uid)


def ensure_openssh(context: Context) -> None:
    missing = (program for program in (SSHD, "/usr/bin/ssh") if not os.path.exists(program))
    ensure_packages(context, list(filter(None, map(PACKAGE_DB.provider, missing))))


def switch_keys(folder: MeshFolder) -> None:
    """By links, so that the new set stays whole until all of it is in place."""
    folder.keys.mkdir(exist_ok=True)
    others = [path.name for path in folder.next_keys.glob(f"{OTHERS}*")]
    for path in folder.keys.glob(f"{OTHERS}*"):
        if path.name not in others:
            remove(path)
    for name in (*others, *KEY_FILES):
        remove(folder.keys / ".new")
        os.link(folder.next_keys / name, folder.keys / ".new")
        os.replace(folder.keys / ".new", folder.keys / name)
    remove(folder.keys / ".new")  # a rename onto another link of the same file leaves both
    flush(folder.keys)
