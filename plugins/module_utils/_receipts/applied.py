"""The settings that the node was set up with, so that a run which only looks need not be given them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .released import users_python
from .sealed import read_sealed, write_sealed

if TYPE_CHECKING:
    from .._observation.records import Applied

FILE = "applied.json"


def read_applied(prefix: str) -> Applied | None:
    if applied := read_sealed(prefix, FILE):
        return applied
    python = users_python(prefix)
    return {"values": {"gpufabric_python": python}, "given": {}} if python else None


def remember_applied(prefix: str, applied: Applied) -> None:
    write_sealed(prefix, FILE, applied)
