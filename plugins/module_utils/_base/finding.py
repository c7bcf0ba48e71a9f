"""What gpufabric tells the operator of a node, wherever it was found out."""

from __future__ import annotations

from typing import Iterable, Literal, Mapping, NamedTuple, TypedDict, final, get_args

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
HostStatus = Literal["unreachable", "failed", "reboot_required", "deferred", "degraded", "ready"]  # worst first
STATUSES: tuple[HostStatus, ...] = get_args(HostStatus)
LONGEST_TEXT = 4000
_STATUS_BY_ID: dict[str, HostStatus] = {name: name for name in ("unreachable", "reboot_required", "deferred")}
_STATUS_BY_SEVERITY: dict[Severity, HostStatus] = {"error": "failed", "warning": "degraded", "info": "ready"}


class FindingRecord(TypedDict):
    """A finding as JSON."""

    id: str
    severity: Severity
    summary: str
    evidence: str
    remedy: str


@final
class Failure(TypedDict):
    """What stands in the place of an answer that could not be had."""

    finding: FindingRecord


class Finding(NamedTuple):
    id: str
    severity: Severity
    summary: str  # names no node, so that like nodes group
    evidence: str = ""
    remedy: str = ""

    @classmethod
    def from_node(cls, data: Mapping[str, object]) -> Finding:
        """Whatever a node sent, as bounded text."""
        name, told, summary, evidence, remedy = (str(data.get(field, ""))[:LONGEST_TEXT] for field in cls._fields)
        severity: Severity = next((known for known in SEVERITIES if known == told), "error")
        return cls(name, "warning" if name == "deferred" else severity, summary, evidence, remedy)

    def record(self) -> FindingRecord:
        return FindingRecord(
            id=self.id, severity=self.severity, summary=self.summary, evidence=self.evidence, remedy=self.remedy
        )

    @property
    def status(self) -> HostStatus:
        return _STATUS_BY_ID.get(self.id) or _STATUS_BY_SEVERITY[self.severity]


def status_of(findings: Iterable[Finding]) -> HostStatus:
    return min((finding.status for finding in findings), key=STATUSES.index, default="ready")


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def garbled(error: Exception) -> Finding:
    remedy = "Run the module gpufabric.stack.gpu_facts on the node and read its answer."
    return Finding("garbled_answer", "error", "the node's answer makes no sense", str(error)[:300], remedy)
