"""One node's way through the test. A node that fails leaves it with the reason, and raises nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ....module_utils._base.finding import Finding, garbled
from ....module_utils._operations.fabric.batch import LONGEST_OUTPUT
from ....module_utils._operations.fabric.records import Finished, JobResult, Started, Survey
from ....module_utils._runtime.context import deferral
from ..._config.settings import SettingError
from ..._model.report import End, PlannedTransfer
from ..._model.validation import Malformed, validated
from ..._planning.planner import bad_setting
from .blame import CLIENT, SERVER
from .members import PREFIX, LeftOut, admit, data_ports, options_of
from .notes import Notes
from .perftest import Reading, reading

Ask = Callable[[Mapping[str, object]], Mapping[str, Any]]  # gives the module's `answer`, or a `finding`
_Answer = TypeVar("_Answer")


class Failed(LeftOut):
    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.summary)
        self.findings = [finding.record()]


class Participant:
    def __init__(self, host: str, names: list[str], ask: Ask, check_mode: bool) -> None:
        self._notes, self._names, self._ask, self._check_mode = Notes(host), names, ask, check_mode

    def do(self, step: str) -> None:
        steps: dict[str, Callable[[], None]] = {
            "survey": self._survey,
            "serve": lambda: self._start(SERVER),
            "send": lambda: self._start(CLIENT),
            "collect": lambda: self._finish(CLIENT),
            "stop": lambda: self._finish(SERVER),
        }
        try:
            steps[step]()
        except LeftOut as reason:
            self._notes.leave(reason.result())
        except SettingError as error:
            self._notes.leave(Failed(bad_setting(error)).result())
        except Malformed as error:
            self._notes.leave(Failed(garbled(error)).result())

    def _answer(self, record: type[_Answer], **request: object) -> _Answer:
        reply = self._ask(request)
        if "finding" in reply:
            raise Failed(Finding.from_node(reply["finding"]))
        return validated(record, reply["answer"])

    def _survey(self) -> None:
        observed = self._notes.inspection
        if "finding" in observed:
            return  # the report has its finding
        if observed["builder"] == "only":
            raise LeftOut("it is a builder")
        options, facts = options_of(observed["settings"]), observed["observation"]["facts"]
        data_ports(facts, options["devices"])  # a node with none needs no perftest
        if facts["busy"]["state"] is not False and not observed["settings"]["gpufabric_allow_busy"]:
            raise _busy(facts["busy"]["reasons"])
        survey = self._answer(
            Survey, step="survey", program=options["perftest"], address=options["address"], names=self._names
        )
        member = admit(observed["observation"], survey, options)
        if self._check_mode:
            raise LeftOut("check mode sends none")
        self._notes.fabric_admission = {"member": member, "options": options}

    def _start(self, end: End) -> None:
        assigned = self._notes.fabric_round
        if end not in assigned or self._notes.fabric_left or "finding" in (inspection := self._notes.inspection):
            return
        own, settings = assigned[end], inspection["settings"]
        jobs = {rail: job for rail, job in own["jobs"].items() if end == SERVER or _listens(job["partner"], rail)}
        if not jobs:
            return
        own["jobs"] = jobs
        # A node that serves in this round has just been asked, and its own servers may be using a GPU by now.
        asked = end == CLIENT and SERVER in assigned
        busy_timeout = None if asked or settings["gpufabric_allow_busy"] else settings["gpufabric_probe_timeout"]
        answer = self._answer(Started, step="start", **own, busy_timeout=busy_timeout)
        if "busy" in answer:
            raise _busy(answer["busy"])
        if taken := answer.get("taken"):
            why = f"TCP port {taken[0]} is in use, perhaps by another run; see {PREFIX}port"
            raise LeftOut(why, "fabric_not_run")
        if "ready" not in answer:
            raise Malformed("is missing", "ready")
        own["ready"] = [rail for rail in jobs if rail in answer["ready"]]
        self._notes.fabric_round = assigned

    def _finish(self, end: End) -> None:
        assigned = self._notes.fabric_round
        if end not in assigned or "ready" not in (own := assigned[end]):
            return
        rails, timeout = list(own["jobs"]), own["lifetime"] if end == CLIENT else 0
        results = self._answer(Finished, step="finish", ticket=own["ticket"], jobs=rails, timeout=timeout)["outcomes"]
        if results is None:
            raise LeftOut(f"perftest's deadline came before the round ended; raise {PREFIX}timeout", "fabric_not_run")
        if missing := [rail for rail in rails if rail not in results]:
            raise Malformed("is missing", "outcomes", missing[0])
        own["results"] = {rail: _bounded(results[rail]) for rail in rails}
        self._notes.fabric_round = assigned


def reading_of(pair: PlannedTransfer) -> Reading | None:
    """None if a node left during the round, which says nothing of its partner."""
    rail = str(pair["rail"])
    client, server = Notes(pair[CLIENT]).fabric_round[CLIENT], Notes(pair[SERVER]).fabric_round[SERVER]
    if "results" not in server:
        return None
    if rail not in server["ready"]:
        return reading(None, server["results"][rail])
    return reading(client["results"][rail], server["results"][rail]) if "results" in client else None


def _listens(server: str, rail: str) -> bool:
    return rail in Notes(server).fabric_round[SERVER].get("ready", ())


def _bounded(result: JobResult) -> JobResult:
    return {
        "rc": result["rc"],
        "stdout": result["stdout"][:LONGEST_OUTPUT],
        "stderr": result["stderr"][:LONGEST_OUTPUT],
    }


def _busy(reasons: list[str]) -> Failed:
    return Failed(deferral("the fabric test", reasons).finding._replace(severity="warning"))
