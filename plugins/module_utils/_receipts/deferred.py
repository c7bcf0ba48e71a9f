"""Since when work has been deferred. The node keeps this, because the controller may lose its disk between runs."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from .._base.files import read_json, remove, trusted_folder, write_atomically
from .._base.problem import Problem

FILE = "deferred.json"


def read_waiting(prefix: str) -> dict[str, float]:
    since = (read_json(Path(prefix, FILE)) or {}).get("since")
    return {name: time for name, time in since.items() if isinstance(time, int)} if isinstance(since, dict) else {}


def note_waiting(prefix: str, deferred: list[str], settled: list[str], now: int) -> None:
    before = read_waiting(prefix)
    after = {**dict.fromkeys(deferred, now), **{name: time for name, time in before.items() if name not in settled}}
    with contextlib.suppress(OSError, Problem):  # a note is not worth a failed probe
        if before and not after:
            remove(Path(prefix, FILE))
        elif after != before:
            write_atomically(trusted_folder(prefix, FILE), json.dumps({"format": 1, "since": after}))
