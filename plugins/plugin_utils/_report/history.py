"""history.json: the latest changes of each node."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Literal, TypedDict

from ...module_utils._base.files import read_json, write_atomically
from .._model.report import Changes, Report
from .._model.validation import Malformed, validated

FILE = "history.json"
MOST_EVENTS = 50  # of each node


class Event(TypedDict):
    time: str
    mode: str
    subject: str
    before: str | None
    after: str | None


class History(TypedDict):
    format: Literal[1]
    nodes: dict[str, list[Event]]


def read_history(folder: Path) -> dict[str, list[Event]] | None:
    """None if the file is damaged, or is a later release's."""
    try:
        return validated(History, read_json(folder / FILE))["nodes"] if (folder / FILE).exists() else {}
    except Malformed:
        return None


def add_to_history(folder: Path, run: Report, changes: Changes | None, fleet: Collection[str]) -> None:
    if not changes or not changes["items"]:
        return
    if (nodes := read_history(folder)) is None:
        nodes = {}
        (folder / FILE).replace(folder / f"{FILE}.damaged")
    for item in changes["items"]:
        event = Event(
            time=run["time"], mode=run["mode"], subject=item["subject"], before=item["before"], after=item["after"]
        )
        for name in item["hosts"]:
            nodes.setdefault(name, []).append(event)
    kept = {name: events[-MOST_EVENTS:] for name, events in nodes.items() if name in fleet}
    write_atomically(folder / FILE, json.dumps(History(format=1, nodes=kept)))
