"""What the tasks of one run tell each other.

It lives in Ansible's private folder for the run, not in variables: a fleet's facts in hostvars cost time at every task,
and a node's text must never meet the template engine.
"""

from __future__ import annotations

import hashlib
import json
from itertools import islice
from pathlib import Path
from typing import Any

from ansible import constants

from ...module_utils._base.files import read_json, remove


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, record: str) -> dict[str, Any]:
        return read_json(self.folder / record) or {}

    def write(self, record: str, value: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / record).write_text(json.dumps(value), encoding="utf-8")

    def update(self, record: str, **entries: Any) -> None:
        self.write(record, {**self.read(record), **entries})

    def clear(self) -> None:
        remove(self.folder)


class HostState(State):
    """One node's records, such as observed, orders, failures and probed."""

    def __init__(self, host: str) -> None:
        super().__init__(run_folder() / "hosts" / _file_name(host))


class FleetState(State):
    """The fleet's records, such as resolved and reboots. Artifacts and busy notes are in folders beside them."""

    def __init__(self) -> None:
        super().__init__(run_folder() / "fleet")


def run_folder() -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, "gpufabric")


def note_busy(environment: str, host: str) -> None:
    folder = FleetState().folder / "busy" / _file_name(environment)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _file_name(host)).write_text(host, encoding="utf-8")


def busy_users(environment: str | None) -> list[str]:
    """A few of the nodes that were found busy just before a shared environment was to change."""
    notes = (FleetState().folder / "busy" / _file_name(environment)).glob("*") if environment else ()
    return [note.read_text(encoding="utf-8") for note in islice(notes, 5)]


def _file_name(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
