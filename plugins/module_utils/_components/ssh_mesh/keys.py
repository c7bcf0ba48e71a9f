"""The node's own two keys. New ones wait beside the old until the other nodes are told of them."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from ..._base.files import read_json, read_text
from .files import MeshFolder

KEY_FILES = ("host", "host.pub", "user", "user.pub", "made_for.json")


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


def _read(folder: Path) -> PublicKeys | None:
    if not all((folder / name).is_file() for name in KEY_FILES):
        return None
    host, user = ((read_text(folder / f"{name}.pub") or "").strip() for name in ("host", "user"))
    noted = read_json(folder / "made_for.json") or {}
    made_for = MadeFor(user=noted["user"], rotation=noted.get("rotation")) if "user" in noted else None
    return {"host_key": host, "user_key": user, "made_for": made_for}
