"""The fleet's side of the test, between the nodes' steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..._config.settings import SettingError
from ..._planning.planner import bad_setting
from ..._store.state import FleetState, HostState
from .members import PREFIX
from .outcome import fleet_record, node_records
from .pairing import MOST_FOR_ALL_PAIRS
from .participant import LEFT, MEMBER, ROUND, Failed, leave, reading_of
from .trial import Trial

TRIAL = "fabric_trial"


def begin(hosts: Sequence[str]) -> int:
    """Returns the most rounds that the test can take. The first member's settings stand for the fleet."""
    members = {host: member for host in hosts if (member := HostState(host).read(MEMBER))}
    options: dict[str, Any] = next((member["options"] for member in members.values()), {})
    if len(members) > MOST_FOR_ALL_PAIRS and options["pairs"] == "all":
        error = SettingError(f"{PREFIX}pairs=all takes {MOST_FOR_ALL_PAIRS} nodes, not {len(members)}; use --limit")
        for host in members:
            leave(HostState(host), Failed(bad_setting(error)))
        members = {}
    trial = Trial({host: member["node"] for host, member in members.items()}, options)
    FleetState().write(TRIAL, asdict(trial))
    return trial.most_rounds


def pair(forks: int) -> int:
    """Returns how many pairs the round has."""
    trial = _caught_up()
    trial.pair_up()
    orders = trial.orders(forks)
    for host in trial.nodes:
        HostState(host).write(ROUND, orders.get(host, {}))
    FleetState().write(TRIAL, asdict(trial))
    return len(trial.running)


def judge(hosts: Sequence[str]) -> None:
    trial = _caught_up()
    records = node_records(trial)
    for host in hosts:
        state, record = HostState(host), records.get(host, {})
        if left := state.read(LEFT):
            record = {"findings": record.get("findings", []) + left["findings"], "not_tested": left["not_tested"]}
        state.write("fabric", record)
    FleetState().write("fabric", fleet_record(trial))


def _caught_up() -> Trial:
    trial = Trial(**FleetState().read(TRIAL))
    if trial.running:
        trial.record([(pair, *reading) for pair in trial.running if (reading := reading_of(pair))])
        trial.gone = [host for host in trial.nodes if HostState(host).read(LEFT)]
    return trial
