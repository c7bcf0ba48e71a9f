"""The OS packages that gpufabric brought to this node. Only these may ever be taken away again."""

from __future__ import annotations

import json
from pathlib import Path

from .._base.files import read_json, trusted_folder, write_atomically

FILE = "packages.json"
_SET_ASIDE = f"{FILE}.damaged"


def added_packages(prefix: str) -> set[str]:
    return _read(Path(prefix, FILE)) or set()


def damaged_list(prefix: str) -> Path | None:
    """A list that cannot be read, so that some of what was added is not known."""
    return next((path for path in (Path(prefix, FILE), Path(prefix, _SET_ASIDE)) if _read(path) is None), None)


def _read(path: Path) -> set[str] | None:
    names = (read_json(path) or {}).get("added") if path.exists() else []
    return set(names) if isinstance(names, list) and all(isinstance(name, str) for name in names) else None


def note_added(prefix: str, names: list[str]) -> None:
    """Before they are installed, so that a transaction that is cut short is still known as ours."""
    _save(prefix, added_packages(prefix).union(names))


def forget_added(prefix: str, names: set[str]) -> None:
    """One that the user installs again is theirs."""
    _save(prefix, added_packages(prefix) - names)


def _save(prefix: str, names: set[str]) -> None:
    if names != added_packages(prefix):
        path = trusted_folder(prefix, FILE)
        if _read(path) is None:
            path.replace(path.with_name(_SET_ASIDE))
        write_atomically(path, json.dumps({"format": 1, "added": sorted(names)}))
