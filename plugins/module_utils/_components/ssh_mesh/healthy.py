"""The second hostfile, which has only the members that the last run to check them found healthy."""

from __future__ import annotations

from pathlib import Path
from typing import Collection, Sequence

from ..._base.files import locked, read_text, trusted_folder, write_atomically
from .files import MeshFolder


def left_out(folder: MeshFolder) -> list[str] | None:
    """None while there is no such file."""
    if not folder.healthy.exists():
        return None
    healthy = set(_names(folder.healthy))
    return [name for name in _names(folder.hostfile) if name not in healthy]


def without(hostfile: str, unhealthy: Collection[str]) -> str:
    return "".join(line for line in hostfile.splitlines(True) if line.partition(" ")[0] not in unhealthy)


def note_unhealthy(prefix: str, unhealthy: Sequence[str], timeout: int) -> None:
    folder = MeshFolder(prefix)
    with locked(trusted_folder(prefix, "mesh"), timeout):
        write_atomically(folder.healthy, without(read_text(folder.hostfile) or "", set(unhealthy)))


def _names(path: Path) -> list[str]:
    return [line.partition(" ")[0] for line in (read_text(path) or "").splitlines()]
