"""The receipts of a node's several environments, and how an install comes to have a name."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Collection

from .._base.files import point, remove, trusted_folder, write_atomically
from .._base.homes import DEFAULT, home_of, named_environments
from .history import generations
from .records import Generation, Receipt
from .released import python_of
from .stored import receipt_path, stored_receipts


def held_elsewhere(prefix: str, own: str | None) -> dict[str, dict[str, Receipt]]:
    """The receipts of the other environments, by name."""
    others = (name for name in (DEFAULT, *named_environments(prefix)) if name != (own or DEFAULT))
    return {name: stored_receipts(home_of(prefix, name)) for name in others}


def earlier_name(prefix: str, python: str, taken: Collection[str]) -> str | None:
    """The environment that has this Python's receipts, if the settings no longer know it by that name."""
    for name in (name for name in (DEFAULT, *named_environments(prefix)) if name not in taken):
        known = python_of(home_of(prefix, name))
        if known and _identity(known) == _identity(python):
            return name
    return None


def _identity(python: str) -> tuple[str, str]:
    """Many environments link to one interpreter, and one folder may have several."""
    return os.path.realpath(os.path.dirname(python)), os.path.realpath(python)


def move_receipts(prefix: str, source: str, home: str, components: list[str]) -> None:
    """With their history. They go in the order given, so one that is cut short can be finished."""
    held = stored_receipts(source)
    for name in (name for name in held if name not in components and source != prefix):  # the old name's job settings
        for file in (
            Path(file) for file in held[name]["evidence"].get("files", ()) if Path(file).parent == Path(source)
        ):
            remove(file)
        remove(receipt_path(source, name))
    for name in (name for name in components if name in held):
        if not receipt_path(home, name).exists():
            trusted_folder(home, "receipts").mkdir(exist_ok=True)
            for version in generations(held[name]):
                _move_links(version, source, home)
            for link, target in held[name]["evidence"].get("links", {}).items():
                if Path(home) in Path(link).parents:
                    Path(link).parent.mkdir(exist_ok=True)
                    point(Path(link), target)
            write_atomically(receipt_path(home, name), json.dumps(held[name], indent=1, sort_keys=True))
        remove(receipt_path(source, name))


def _move_links(version: Generation, source: str, home: str) -> None:
    """The old links stay on the disk, for the jobs that run."""
    links = version["evidence"].get("links", {})
    for old in [Path(link) for link in links if Path(source) in Path(link).parents]:
        new = home / old.relative_to(source)
        links[str(new)] = os.path.relpath(old.parent / links.pop(str(old)), new.parent)
