"""What the tasks of one run tell each other.

It lives in Ansible's private folder for the run, not in variables: a fleet's facts in hostvars cost time at every task,
and a node's text must never meet the template engine.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from ansible import constants

from ...module_utils._base.files import read_json, remove, write_atomically
from ...module_utils._base.finding import Failure, Finding, FindingRecord
from ...module_utils._base.homes import DEFAULT
from ...module_utils._observation.records import Probes
from .._model.alike import Alike
from .._model.artifact_task import StartedBuild
from .._model.forecast import Forecast
from .._model.gathering import Gathering, NoGathering
from .._model.history import History, Inspection, host_of, key_of_environment
from .._model.instructions import Instructions, no_instructions
from .._model.proof import Tested
from .._model.report import FabricSection
from .._model.turn import Turns

_Value = TypeVar("_Value")


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, record: str) -> dict[str, Any]:
        return read_json(self.folder / record) or {}

    def write(self, record: str, value: Mapping[str, object]) -> None:
        """In one step, since other nodes' workers read it meanwhile. It ends with the run, so it is not flushed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / record, json.dumps(value, check_circular=False), durable=False)

    def update(self, record: str, **entries: object) -> None:
        self.write(record, {**self.read(record), **entries})

    def clear(self) -> None:
        remove(self.folder)


class Stored(Generic[_Value]):
    """A record as an attribute. It is read anew each time, and must be assigned to be saved."""

    def __init__(self, default: Callable[[], _Value]) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, state: State, owner: type) -> _Value:
        return cast(_Value, state.read(self._name)) or self._default()

    def __set__(self, state: State, value: _Value) -> None:
        state.write(self._name, cast(Mapping[str, object], value))


def _not_observed() -> Failure:
    remedy = "Read the run's output for why Ansible left it out, and run again."
    return {"finding": Finding("unreachable", "error", "the node did not take part in the run", "", remedy).record()}


class HostState(State):
    """The records of a node, or of one of its named environments. An operation keeps its own, such as undo, by name."""

    inspection = Stored[Inspection | Failure](_not_observed)
    instructions = Stored[Instructions](no_instructions)
    gathering = Stored[Gathering | NoGathering | None](lambda: None)
    failures = Stored[dict[str, FindingRecord]](dict)
    building = Stored[StartedBuild | None](lambda: None)  # a node runs one at a time
    probes = Stored[Probes | Failure | None](lambda: None)
    forecast = Stored[Forecast | None](lambda: None)
    tested = Stored[Tested | None](lambda: None)

    def __init__(self, key: str) -> None:
        super().__init__(run_folder() / "hosts" / _file_name(key))
        self.key = key

    @property
    def environment(self) -> str | None:
        return self.read("environment").get("name")

    @property
    def host(self) -> HostState:
        return HostState(host_of(self.key, self.environment))

    def with_environments(self) -> dict[str, HostState]:
        """The node under `default`, and then its named environments."""
        names = self.read("environments").get("names", ())
        return {DEFAULT: self, **{name: HostState(key_of_environment(self.key, name)) for name in names}}

    def inspections(self) -> dict[str, Inspection | Failure]:
        return {name: state.inspection for name, state in self.with_environments().items()}

    def keep(self, inspections: Mapping[str, Inspection | Failure]) -> None:
        """Of one look at the node, by environment."""
        if names := [name for name in inspections if name != DEFAULT]:
            self.write("environments", {"names": names})
        for name, state in self.with_environments().items():
            state.inspection = inspections.get(name, inspections[DEFAULT])
            if name != DEFAULT:
                state.write("environment", {"name": name})

    def clear(self) -> None:
        for state in self.with_environments().values():
            remove(state.folder)

    def note_failure(self, subject: str, finding: Finding) -> None:
        self.failures = {**self.failures, subject: finding.record()}

    def note_crash(self, finding: Finding) -> None:
        """Ansible may now leave the node out of the run, and the report must not call it lost for that."""
        self.probes = {"finding": finding.record()}
        if not self.read("inspection"):
            self.inspection = {"finding": finding.record()}

    def history(self) -> History:
        applied, fail_on = list(self.read("applied")), self.read("policy").get("fail_on", ())
        return History(
            self.instructions,
            self.failures,
            applied,
            self.probes,
            self.tested,
            fail_on,
            self.forecast,
            self.environment,
        )


class FleetState(State):
    """The fleet's records, such as resolved and reboots. Artifacts and busy notes are in folders beside them."""

    fabric = Stored[FabricSection | None](lambda: None)
    turns = Stored[Turns](lambda: Turns(early=[], late=[]))

    def __init__(self) -> None:
        super().__init__(run_folder() / "fleet")


def read_inspections(states: Mapping[str, HostState]) -> dict[str, Inspection | Failure]:
    alike = Alike()
    return {key: alike.shared("inspection", state.inspection) for key, state in states.items()}


def read_histories(states: Mapping[str, HostState]) -> dict[str, History]:
    alike, histories = Alike(), {}
    for key, state in states.items():
        history = histories[key] = state.history()
        alike.share_fields(history.environment or DEFAULT, history)
    return histories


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
