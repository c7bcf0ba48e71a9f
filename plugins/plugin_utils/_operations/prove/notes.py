"""A node's records of the tests. Only the controller writes them, so they are not checked again."""

from __future__ import annotations

from ..._model.history import Inspection
from ..._model.proof import NodeResult, Tested, Verdict, key_of
from ..._model.report import End
from ..._store.state import HostState, Stored
from .kept import coverage
from .leaving import Failed, LeftOut
from .ranks.records import Admission as RankAdmission
from .rdma.records import Admission as RdmaAdmission
from .records import Assignment


class Notes(HostState):
    rdma_admission = Stored[RdmaAdmission | None](lambda: None)
    rank_admissions = Stored[dict[str, RankAdmission]](dict)  # by label
    assigned = Stored[dict[End, Assignment]](dict)  # in this round

    @property
    def readable(self) -> Inspection | None:
        inspection = self.inspection
        return None if "finding" in inspection else inspection

    def begin(self, tests: list[str]) -> None:
        self.tested = Tested(tests=tests, findings=[], not_tested=[], proofs={})
        self.rdma_admission, self.rank_admissions, self.assigned = None, {}, {}
        self.write("left", {})

    def add(self, result: NodeResult, verdicts: list[Verdict] | None = None) -> None:
        if (tested := self.tested) and (inspection := self.readable):
            tested["findings"] += [finding for finding in result["findings"] if finding not in tested["findings"]]
            tested["not_tested"] += [text for text in result["not_tested"] if text not in tested["not_tested"]]
            for verdict in verdicts or ():
                tested["proofs"][key_of(verdict)] = {**verdict, "covers": coverage(inspection)}
            self.tested = tested

    def leave(self, label: str, reason: LeftOut) -> None:
        """The first reason stands."""
        if self.why_left(label) is None:
            self.add(reason.result(label))
            self.update("left", **{"all" if isinstance(reason, Failed) else label: str(reason)})

    def leave_the_rest(self, why: str) -> None:
        self.write("left", {"all": why, **self.read("left")})

    def why_left(self, label: str) -> str | None:
        left = self.read("left")
        return left.get(label, left.get("all"))
