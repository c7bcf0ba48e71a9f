"""Set aside what is waived, and what only follows from another finding."""

from __future__ import annotations

from typing import Iterable, Mapping, Sequence, TypedDict

from .._base.finding import SEVERITIES, Finding, FindingRecord, HostStatus, Severity, status_of
from .entry import Entry


class HiddenFinding(FindingRecord):
    cause: str


class WaivedFinding(FindingRecord):
    reason: str


class Diagnosis(TypedDict):
    status: HostStatus
    findings: list[FindingRecord]
    hidden: list[HiddenFinding]
    waived: list[WaivedFinding]


def settle_by(catalogue: Mapping[str, Entry], findings: Iterable[Finding], waivers: Mapping[str, str]) -> Diagnosis:
    """A waived cause hides nothing; any other is as grave as what it hides."""
    waived = {name: reason for name, reason in waivers.items() if name in catalogue and catalogue[name].waivable}
    ordered = list(dict.fromkeys(findings))
    standing = [finding for finding in ordered if finding.id not in waived]
    roots = {finding: _root(catalogue, finding, standing) for finding in standing}
    gravest: dict[Finding, Severity] = {}
    for finding, root in roots.items():
        gravest[root] = min(finding.severity, gravest.get(root, root.severity), key=SEVERITIES.index)
    shown = [root._replace(severity=severity) for root, severity in gravest.items()]
    return {
        "status": status_of(standing),
        "findings": [finding.record() for finding in sorted(shown, key=lambda f: SEVERITIES.index(f.severity))],
        "hidden": [{**finding.record(), "cause": root.id} for finding, root in roots.items() if root != finding],
        "waived": [{**finding.record(), "reason": waived[finding.id]} for finding in ordered if finding.id in waived],
    }


def unless_refused(waivers: Mapping[str, str], planned: Iterable[Finding]) -> dict[str, str]:
    """An error of the plan has kept the node from being changed, so no waiver takes it away."""
    refusals = {finding.id for finding in planned if finding.severity == "error"}
    return {name: reason for name, reason in waivers.items() if name not in refusals}


def _root(catalogue: Mapping[str, Entry], finding: Finding, findings: Sequence[Finding]) -> Finding:
    """A test keeps `hides` free of loops."""
    cause = next(
        (other for other in findings if other.id in catalogue and finding.id in catalogue[other.id].hides), None
    )
    return _root(catalogue, cause, findings) if cause else finding
