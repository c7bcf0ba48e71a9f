"""The ways in which a node leaves a test."""

from __future__ import annotations

from ....module_utils._base.finding import Finding
from ....module_utils._operations.catalogue import CATALOGUE
from ....module_utils._runtime.context import deferral
from ..._model.proof import NodeResult
from .tests import subject_of


class LeftOut(Exception):
    """The node cannot take part. The text says why; a finding goes with it if something is amiss."""

    def __init__(self, why: str, finding_id: str | None = None) -> None:
        super().__init__(why)
        self.findings = [CATALOGUE[finding_id].finding(why).record()] if finding_id else []

    def result(self, label: str) -> NodeResult:
        return {"findings": self.findings, "not_tested": [f"{subject_of(label)}: {self}"[:500]]}


class Failed(LeftOut):
    """It takes no part in any later test either."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.summary)
        self.findings = [finding.record()]


def busy(reasons: list[str]) -> Failed:
    return Failed(deferral("the test", reasons).finding._replace(severity="warning"))
