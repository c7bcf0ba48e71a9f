"""One node's way through the test. A node that fails leaves it with the reason, and raises nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ....module_utils._base.finding import Finding, garbled
from ....module_utils._operations.fabric.batch import LONGEST_OUTPUT
from ....module_utils._runtime.context import deferral
from ..._config.settings import SettingError
from ..._model.validation import GARBLED
from ..._planning.planner import bad_setting
from ..._store.state import HostState
from .blame import CLIENT, SERVER
from .members import PREFIX, LeftOut, admit, data_ports, options_of
from .perftest import reading

# The node's records: what admit gave, why it left, and for each end its orders and answers in this round.
MEMBER, LEFT, ROUND = "fabric_member", "fabric_left", "fabric_round"
Ask = Callable[[dict[str, Any]], dict[str, Any]]


class Failed(LeftOut):
    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.summary)
        self.findings = [finding.record()]


class Participant:
    def __init__(self, host: str, names: list[str], ask: Ask, check_mode: bool) -> None:
        self._state, self._names, self._ask, self._check_mode = HostState(host), names, ask, check_mode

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
            leave(self._state, reason)
        except GARBLED as error:
            leave(self._state, Failed(bad_setting(error) if isinstance(error, SettingError) else garbled(error)))

    def _answer(self, **request: Any) -> dict[str, Any]:
        reply = self._ask(request)
        if "finding" in reply:
            raise Failed(Finding.from_node(reply["finding"]))
        return reply["answer"]

    def _survey(self) -> None:
        observed = self._state.inspection
        if "finding" in observed:
            return  # the report has its finding
        if observed["builder"] == "only":
            raise LeftOut("it is a builder")
        options, facts = options_of(observed["settings"]), observed["observation"]["facts"]
        data_ports(facts, options["devices"])  # a node with none needs no perftest
        if facts["busy"]["state"] is not False and not observed["settings"]["gpufabric_allow_busy"]:
            raise _busy(facts["busy"]["reasons"])
        survey = self._answer(step="survey", program=options["perftest"], address=options["address"], names=self._names)
        node = admit(observed["observation"], survey, options)
        if self._check_mode:
            raise LeftOut("check mode sends none")
        self._state.write(MEMBER, {"node": node, "options": options})

    def _start(self, end: str) -> None:
        batches = self._state.read(ROUND)
        if end not in batches or self._state.read(LEFT):
            return
        batch, settings = batches[end], self._state.inspection["settings"]
        jobs = {rail: job for rail, job in batch["jobs"].items() if end == SERVER or _listens(job["partner"], rail)}
        if not jobs:
            return
        # A node that serves in this round has just been asked, and its own servers may be using a GPU by now.
        asked = end == CLIENT and SERVER in batches
        busy_timeout = None if asked or settings["gpufabric_allow_busy"] else settings["gpufabric_probe_timeout"]
        answer = self._answer(step="start", **{**batch, "jobs": jobs}, busy_timeout=busy_timeout)
        if "busy" in answer:
            raise _busy(answer["busy"])
        if "taken" in answer:
            why = f"TCP port {int(answer['taken'][0])} is in use, perhaps by another run; see {PREFIX}port"
            raise LeftOut(why, "fabric_not_run")
        self._state.update(ROUND, **{end: {**batch, "jobs": jobs, "ready": [r for r in jobs if r in answer["ready"]]}})

    def _finish(self, end: str) -> None:
        batch = self._state.read(ROUND).get(end, {})
        if "ready" not in batch:
            return
        rails = list(batch["jobs"])
        patience = batch["lifetime"] if end == CLIENT else 0
        outcomes = self._answer(step="finish", ticket=batch["ticket"], jobs=rails, patience=patience)["outcomes"]
        if outcomes is None:
            raise LeftOut(f"perftest's deadline came before the round ended; raise {PREFIX}timeout", "fabric_not_run")
        self._state.update(ROUND, **{end: {**batch, "outcomes": {rail: _outcome(outcomes[rail]) for rail in rails}}})


def leave(state: HostState, reason: LeftOut) -> None:
    if not state.read(LEFT):
        state.write(LEFT, {"findings": reason.findings, "not_tested": [f"RDMA traffic between nodes: {reason}"[:500]]})


def reading_of(pair: Mapping[str, Any]) -> tuple[float | None, str | None] | None:
    """None if a node left during the round, which says nothing of its partner."""
    rail = str(pair["rail"])
    client, server = (HostState(pair[end]).read(ROUND)[end] for end in (CLIENT, SERVER))
    if "outcomes" not in server:
        return None
    if rail not in server["ready"]:
        return reading(None, server["outcomes"][rail])
    return reading(client["outcomes"][rail], server["outcomes"][rail]) if "outcomes" in client else None


def _listens(server: str, rail: str) -> bool:
    return rail in HostState(server).read(ROUND)[SERVER].get("ready", ())


def _outcome(answer: Mapping[str, Any]) -> dict[str, Any]:
    texts = {stream: str(answer[stream])[:LONGEST_OUTPUT] for stream in ("stdout", "stderr")}
    return {"rc": answer["rc"] if isinstance(answer["rc"], int) else None, **texts}


def _busy(reasons: list[str]) -> Failed:
    return Failed(deferral("the fabric test", [str(reason) for reason in reasons]).finding._replace(severity="warning"))
