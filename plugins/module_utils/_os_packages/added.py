"""The OS packages that gpufabric brought to this node. Only these may ever be taken away again."""

from __future__ import annotations

import json
from pathlib import Path

from .._base.files import read_json, trusted_folder, write_atomically

FILE = "packages.json"


def added_packages(prefix: str) -> set[str]:
    return set((read_json(Path(prefix, FILE)) or {}).get("added", ()))


def note_added(prefix: str, names: list[str]) -> None:
    """Before they are installed, so that a transaction that is cut short is still known as ours."""
    _save(prefix, added_packages(prefix).union(names))


def forget_added(prefix: str, names: set[str]) -> None:
    """One that the user installs again is theirs."""
    _save(prefix, added_packages(prefix) - names)


def _save(prefix: str, names: set[str]) -> None:
    if names != added_packages(prefix):
        write_atomically(trusted_folder(prefix, FILE), json.dumps({"format": 1, "added": sorted(names)}))
