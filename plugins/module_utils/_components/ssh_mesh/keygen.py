"""Make the node's keys, and switch to them."""

from __future__ import annotations

import json
import os
import pwd

from ..._base.as_user import hand_over
from ..._base.durable import move_into_place
from ..._base.files import flush, locked, remove, trusted_folder
from ..._base.problem import Problem
from ..._base.process import run
from ..._base.release import staging
from ..._os_packages.database import PACKAGE_DB
from ..._os_packages.manager import ensure_packages
from ..._runtime.context import Context
from .files import SSHD, MeshFolder
from .keys import KEY_FILES, read_keys


def ensure_keys(context: Context, user: str, rotation: str | None) -> dict[str, bool]:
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
                    remedy = "Run ssh-keygen -t ed25519 on the node to see why. It needs to make keys of that type."
                    raise Problem("mesh_keygen_failed", "ssh-keygen failed", outcome.last_line, remedy)
            hand_over(stage / "user", pwd.getpwnam(user).pw_uid)
            (stage / "made_for.json").write_text(json.dumps(wanted))
            move_into_place(stage, folder.next_keys)
    return {"changed": changed}


def ensure_openssh(context: Context) -> None:
    missing = (program for program in (SSHD, "/usr/bin/ssh") if not os.path.exists(program))
    ensure_packages(context, list(filter(None, map(PACKAGE_DB.provider, missing))))


def switch_keys(folder: MeshFolder) -> None:
    """By links, so that the new set stays whole until all of it is in place."""
    folder.keys.mkdir(exist_ok=True)
    for name in KEY_FILES:
        remove(folder.keys / ".new")
        os.link(folder.next_keys / name, folder.keys / ".new")
        os.replace(folder.keys / ".new", folder.keys / name)
    flush(folder.keys)
