"""The fleet's side of the test, between the nodes' steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from ..._config.settings import SettingError, resolve
from ..._planning.planner import bad_setting
from ..._store.state import FleetState, HostState
from .members import PREFIX, options_of
from .notes import Notes
from .outcome import fleet_record, node_records
from .pairing import MOST_FOR_ALL_PAIRS
from .participant import Failed, reading_of
from .trial import Trial

TRIAL = "fabric_trial"


def begin(hosts: Sequence[str]) -> int:
    """Returns the most rounds that the test can take. The first member's settings stand for the fleet."""
    admitted = {host: admission for host in hosts if (admission := Notes(host).fabric_admission)}
    options = next(iter(admitted.values()))["options"] if admitted else options_of(resolve({}))
    if len(admitted) > MOST_FOR_ALL_PAIRS and options["pairs"] == "all":
        error = SettingError(f"{PREFIX}pairs=all takes {MOST_FOR_ALL_PAIRS} nodes, not {len(admitted)}; use --limit")
        for host in admitted:
            Notes(host).leave(Failed(bad_setting(error)).result())
        admitted = {}
    trial = Trial({host: admission["member"] for host, admission in admitted.items()}, options)
    FleetState().write(TRIAL, asdict(trial))
    return trial.most_rounds


def pair(forks: int) -> int:
    """Returns how many pairs the round has."""
    trial = _caught_up()
    trial.pair_up()
    assigned = trial.assignments(forks)
    for host in trial.nodes:
        Notes(host).fabric_round = assigned.get(host, {})
    FleetState().write(TRIAL, asdict(trial))
    return len(trial.running)


def judge(hosts: Sequence[str]) -> None:
    trial = _caught_up()
    records = node_records(trial)
    for host in hosts:
        record = records.get(host)
        if left := Notes(host).fabric_left:
            record = {**left, "findings": (record["findings"] if record else []) + left["findings"]}
        HostState(host).write("fabric", record or {})
    FleetState().fabric = fleet_record(trial)


def _caught_up() -> Trial:
    trial = Trial(**FleetState().read(TRIAL))
    if trial.running:
        trial.record([(pair, *reading) for pair in trial.running if (reading := reading_of(pair))])
        trial.gone = [host for host in trial.nodes if Notes(host).fabric_left]
    return trial
