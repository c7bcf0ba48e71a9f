"""The node's own keys. New ones wait beside the old until the other nodes are told of them."""

from __future__ import annotations

import base64
import re
from pathlib import Path
from typing import TypedDict

from ..._base.files import read_json, read_text
from .files import OTHERS, MeshFolder

KEY_FILES = ("host", "host.pub", "user", "user.pub", "made_for.json")
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN OPENSSH PRIVATE KEY-----\n([A-Za-z0-9+/=\n]+)-----END OPENSSH PRIVATE KEY-----\n"
)
_LONGEST_KEY = 1 << 14
_PUBLIC_BYTES = 51  # of an Ed25519 key, with its type


class MadeFor(TypedDict):
    user: str
    rotation: str | None


class _Team(TypedDict, total=False):
    user_keys: dict[str, str]  # of the users besides the first, as far as theirs are whole


class PublicKeys(_Team):
    host_key: str
    user_key: str
    made_for: MadeFor | None


def read_keys(folder: MeshFolder) -> PublicKeys | None:
    """The public halves of the keys that the node has, or is about to switch to. None if any is damaged."""
    return _read(folder.next_keys) or _read(folder.keys)


def has_next_keys(folder: MeshFolder) -> bool:
    """A part of a set is what a switch left when it was killed while it tidied up."""
    return _read(folder.next_keys) is not None


def _read(folder: Path) -> PublicKeys | None:
    if not all((folder / name).is_file() for name in KEY_FILES):
        return None
    host, user = ((read_text(folder / f"{name}.pub") or "").strip() for name in ("host", "user"))
    if not _is_usable(folder / "host", host) or not _is_usable(folder / "user", user):
        return None
    noted = read_json(folder / "made_for.json") or {}
    made_for = MadeFor(user=noted["user"], rotation=noted.get("rotation")) if "user" in noted else None
    keys: PublicKeys = {"host_key": host, "user_key": user, "made_for": made_for}
    for path in sorted(folder.glob(f"{OTHERS}*.public")):
        if _is_usable(path.with_suffix(".key"), public := (read_text(path) or "").strip()):
            keys.setdefault("user_keys", {})[path.stem[len(OTHERS) :]] = public
    return keys


def folder_in_use(folder: MeshFolder) -> Path:
    return folder.next_keys if has_next_keys(folder) else folder.keys


def _is_usable(private: Path, public: str) -> bool:
    """Whole, secret, and the other half of public, which it has a copy of. It takes no ssh-keygen to see that."""
    try:
        blob = base64.b64decode(public.partition(" ")[2])
        with private.open("rb") as file:
            whole = _PRIVATE_KEY.match(file.read(_LONGEST_KEY))
        is_pair = len(blob) == _PUBLIC_BYTES and whole is not None and blob in base64.b64decode(whole[1])
        return is_pair and not private.stat().st_mode & 0o077
    except PermissionError:  # only root can tell
        return True
    except (OSError, ValueError):
        return False
