"""Put the GPUs back as they were before gpufabric set them."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import Iterator

from ..._base.files import read_json, trusted_folder, write_atomically
from ..._base.isolate import IsolationError, isolated
from ..._base.problem import Problem
from ..._runtime.changes import Changes
from .apply import TIMEOUT, call_setters, read_gpus
from .decide import CLOCKS, ClockChange, reported
from .records import Attempt, GpuClockState, Value
from .state import DRIVER_FILE

RECORD, BEFORE = "clocks/record.json", "clocks/before.json"


def remember(prefix: str, todo: list[ClockChange]) -> None:
    """Keep each setting's first value. The driver does not report locks, so there is none for those."""
    gpus = (read_json(Path(prefix, BEFORE)) or {}).get("gpus", {})
    for gpu, setting, _value in todo:
        if setting not in CLOCKS and setting not in gpu["record"]:
            gpus.setdefault(gpu["uuid"], {}).setdefault(setting, reported(gpu, setting))
    trusted_folder(prefix, "clocks").mkdir(exist_ok=True)
    write_atomically(Path(prefix, BEFORE), json.dumps({"format": 1, "gpus": gpus}))


def restore_clocks(changes: Changes) -> None:
    prefix = changes.context.prefix
    records, before = read_json(Path(prefix, RECORD)) or {}, (read_json(Path(prefix, BEFORE)) or {}).get("gpus", {})
    errors = []
    for gpu in _gpus(prefix) if records or before else ():
        undoing = _undoing(gpu, records.get(gpu["uuid"], {}).get("record", {}), before.get(gpu["uuid"], {}))
        todo = [one for one in undoing if changes.note(one.subject, f"{one.before}\n", f"{one.after}\n")]
        try:
            refusals = isolated(partial(call_setters, gpu["index"], todo), timeout=TIMEOUT) if todo else []
            errors += [f"{change.subject}: {refusal}" for change, refusal in zip(todo, refusals) if refusal]
        except IsolationError as error:
            errors.append(f"GPU {gpu['index']}: {error.reason}")
    if errors:
        remedy = "Run again as root. If it still fails, nvidia-smi -q -d CLOCK on the node shows the GPUs' state."
        raise Problem("clocks_failed", "resetting a GPU's clocks failed", "; ".join(errors), remedy)


def _gpus(prefix: str) -> list[GpuClockState]:
    try:
        return read_gpus(prefix)
    except Problem:
        if Path(DRIVER_FILE).parent.exists():
            raise
        return []  # the settings went with the driver


def _undoing(gpu: GpuClockState, record: dict[str, Attempt], before: dict[str, Value]) -> Iterator[ClockChange]:
    """Persistence comes last, since the driver may forget the rest without it."""
    done = {setting: tried["value"] for setting, tried in record.items() if not tried["refusal"]}
    yield from (ClockChange(gpu, clock, None) for clock in CLOCKS if done.get(clock))
    unnoted: dict[str, Value] = {"application": gpu["default_application"], "persistence": not done.get("persistence")}
    for setting, usual in unnoted.items():
        # A value that is no longer the one we set is someone else's. Without a record, the run was cut short.
        ours = reported(gpu, setting) == done[setting] if setting in done else setting in before and not record
        if ours and reported(gpu, setting) != before.get(setting, usual):
            yield ClockChange(gpu, setting, before.get(setting, usual))
