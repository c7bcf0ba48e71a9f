"""One node's way through the tests. A node that fails leaves with the reason, and raises nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from ....module_utils._base.finding import Finding, garbled
from ....module_utils._base.homes import home_of
from ....module_utils._operations.prove.batch import LONGEST_OUTPUT
from ....module_utils._operations.prove.records import Finished, JobResult, RankSurvey, Started, Survey
from ..._config.settings import ENVIRONMENT, SettingError
from ..._model.history import Inspection
from ..._model.proof import RDMA, RankTest, label_of
from ..._model.report import End
from ..._model.validation import Malformed, validated
from ..._planning.planner import bad_setting, internal_error
from ..._planning.targets import container_failure
from . import tests
from .blame import CLIENT, SERVER
from .leaving import Failed, LeftOut, busy
from .notes import Notes
from .ranks import members as ranks
from .rdma import members as rdma
from .records import PairedJob

Ask = Callable[[Mapping[str, object]], Mapping[str, Any]]  # gives the module's `answer`, or a `finding`
_Answer = TypeVar("_Answer")


class Participant:
    def __init__(self, host: str, names: list[str], ask: Ask, check_mode: bool) -> None:
        self._notes, self._names, self._ask, self._check_mode = Notes(host), names, ask, check_mode

    def survey(self, inspection: Inspection, names: list[str], named: Collection[str] = ()) -> None:
        """A test that the user has named gets a finding where it cannot run."""
        self._notes.begin(names)
        if container_failure(inspection["observation"]):
            return  # the report has its finding
        chosen: list[RankTest] = []
        for name in names:
            with self._leaving(name):
                if inspection["builder"] == "only":
                    raise LeftOut("it is a builder")
                if name == RDMA:
                    self._survey_rdma(inspection)
                else:
                    chosen += ranks.tests_for(name, inspection, named=name in named)
        self._survey_ranks(inspection, chosen)

    def do(self, step: str) -> None:
        """serve, send, collect or stop."""
        end: End = SERVER if step in ("serve", "stop") else CLIENT
        assigned, inspection = self._notes.assigned, self._notes.readable
        if end in assigned and inspection:
            with self._leaving(assigned[end]["test"]):
                self._start(end, inspection) if step in ("serve", "send") else self._finish(end)

    @contextmanager
    def _leaving(self, label: str) -> Iterator[None]:
        try:
            yield
        except LeftOut as reason:
            self._notes.leave(label, reason)
        except SettingError as error:
            self._notes.leave(label, Failed(bad_setting(error)))
        except Malformed as error:
            self._notes.leave(label, Failed(garbled(error)))
        except Exception as error:  # if the node left the play instead, its partners would wait for it
            self._notes.leave(label, Failed(internal_error(error)))

    def _answer(self, record: type[_Answer], **request: object) -> _Answer:
        reply = self._ask(request)
        if "finding" in reply:
            raise Failed(Finding.from_node(reply["finding"]))
        return validated(record, reply["answer"])

    def _survey_rdma(self, inspection: Inspection) -> None:
        if ranks.uses_slurm(inspection):
            raise LeftOut("perftest does not run under Slurm; use fabric.yml on idle nodes")
        options = rdma.options_of(inspection["settings"])
        rdma.data_ports(inspection["observation"]["facts"], options["devices"])  # a node with none needs no perftest
        _require_idle(inspection)
        request = {"program": options["perftest"], "address": options["address"], "names": self._names}
        member = rdma.admit(inspection["observation"], self._answer(Survey, step="survey", **request), options)
        if self._check_mode:
            raise LeftOut("check mode sends none")
        self._notes.rdma_admission = {"member": member, "options": options}

    def _survey_ranks(self, inspection: Inspection, chosen: list[RankTest]) -> None:
        survey, options = None, tests.options_of(inspection["settings"])
        for test in chosen:
            label = label_of(test["name"], test.get("variant"))
            if (why := self._notes.why_left(label)) is not None:
                self._notes.add(LeftOut(why).result(label))
                continue
            with self._leaving(label):
                _require_idle(inspection)
                request = ranks.survey_request(inspection)
                survey = survey or self._answer(RankSurvey, step="survey_ranks", names=self._names, **request)
                member = ranks.admit(test, inspection, survey)
                if name := inspection["settings"].get(ENVIRONMENT):
                    member["home"] = home_of(inspection["settings"]["gpufabric_prefix"], name)
                if self._check_mode:
                    raise LeftOut("check mode starts none")
                self._notes.update("rank_admissions", **{label: {"member": member, "options": options}})

    def _start(self, end: End, inspection: Inspection) -> None:
        assigned = self._notes.assigned
        own = assigned[end]
        jobs = {name: job for name, job in own["jobs"].items() if end == SERVER or _has_partner(name, job)}
        if not jobs or self._notes.why_left(own["test"]) is not None:
            return
        own["jobs"] = jobs
        # A node that serves in this round has just been asked, and its own servers may be using a GPU by now.
        ask_busy = _must_be_idle(inspection) and not (end == CLIENT and SERVER in assigned)
        answer = self._answer(
            Started,
            step="start",
            ticket=own["ticket"],
            jobs=jobs,
            lifetime=own["lifetime"],
            start_timeout=own["start_timeout"],
            busy_timeout=inspection["settings"]["gpufabric_probe_timeout"] if ask_busy else None,
        )
        if "busy" in answer:
            raise busy(answer["busy"])
        if taken := answer.get("taken"):
            raise _not_run(own["test"], f"TCP port {taken[0]} is in use, perhaps by another run; see {{}}port")
        if "ready" not in answer:
            raise Malformed("is missing", "ready")
        own["ready"] = [name for name in jobs if name in answer["ready"]]
        self._notes.assigned = assigned

    def _finish(self, end: End) -> None:
        assigned = self._notes.assigned
        if "ready" not in (own := assigned[end]):
            return
        names, longest = list(own["jobs"]), own.get("longest", LONGEST_OUTPUT)
        # Ranks would wait to their deadline for a node that has left. In a large group, only a few are asked.
        forsaken = any("ready" not in Notes(host).assigned[CLIENT] for host in own.get("group", ()))
        timeout = own["lifetime"] if end == CLIENT and not forsaken else 0
        request = {"ticket": own["ticket"], "jobs": names, "timeout": timeout, "longest": longest}
        results = self._answer(Finished, step="finish", **request)["outcomes"]
        if results is None:
            raise _not_run(own["test"], "the test's deadline came before the round ended; raise {}timeout")
        if missing := [name for name in names if name not in results]:
            raise Malformed("is missing", "outcomes", missing[0])
        own["results"] = {name: _bounded(results[name], longest) for name in names}
        self._notes.assigned = assigned


def _must_be_idle(inspection: Inspection) -> bool:
    """Slurm sees to that itself."""
    return not (inspection["settings"]["gpufabric_allow_busy"] or ranks.uses_slurm(inspection))


def _require_idle(inspection: Inspection) -> None:
    state = inspection["observation"]["facts"]["busy"]
    if state["state"] is not False and _must_be_idle(inspection):
        raise busy(state["reasons"])


def _not_run(label: str, why: str) -> LeftOut:
    """The start of the test's settings goes between the braces."""
    if label == RDMA:
        return LeftOut(why.format(rdma.PREFIX), "fabric_not_run")
    return LeftOut(why.format(tests.PREFIX), "proof_not_run")


def _has_partner(name: str, job: PairedJob) -> bool:
    return "partner" not in job or name in Notes(job["partner"]).assigned[SERVER].get("ready", ())


def _bounded(result: JobResult, longest: int) -> JobResult:
    return {"rc": result["rc"], "stdout": result["stdout"][:longest], "stderr": result["stderr"][:LONGEST_OUTPUT]}
