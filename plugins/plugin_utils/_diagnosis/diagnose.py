"""Run the checks over a fleet, then set aside what is waived and what only follows from another finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ...module_utils._base.finding import SEVERITIES, Finding, garbled, status_of
from .._config.settings import SettingError, known_words
from .._model.component import GARBLED
from .checks.base import FleetLook, Subject
from .checks.registry import CHECKS

_Value = TypeVar("_Value")
_RETIRED = ("gcc_may_be_too_old",)  # inventories may still waive these


def diagnose(subjects: Sequence[Subject]) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {subject.name: [] for subject in subjects}
    sound = []
    for subject in subjects:
        try:
            for check in CHECKS.values():
                if check.on_node and (evidence := list(check.on_node(subject))):
                    found[subject.name].append(check.finding(evidence))
            sound.append(subject)
        except GARBLED as error:
            found[subject.name].append(garbled(error))
    for check in CHECKS.values():
        if check.on_fleet:
            for name, evidence in _fleet_evidence(check.on_fleet, sound).items():
                found[name].append(check.finding(evidence))
    return found


def over_readable(look: Callable[[Sequence[Subject]], Iterable[_Value]], subjects: Sequence[Subject]) -> list[_Value]:
    """One node's garbled facts must not cost the fleet its comparison."""

    def attempt(some: Sequence[Subject]) -> list[_Value] | None:
        try:
            return list(look(some))
        except GARBLED:
            return None

    everyone = attempt(subjects)
    if everyone is not None:
        return everyone
    return attempt([subject for subject in subjects if attempt([subject]) is not None]) or []


def _fleet_evidence(look: FleetLook, subjects: Sequence[Subject]) -> dict[str, list[str]]:
    evidence = defaultdict(list)
    for name, line in over_readable(look, subjects):
        evidence[name].append(line)
    return evidence


def waivers(settings: Mapping[str, Any]) -> dict[str, str]:
    given = {check_id.lower(): reason for check_id, reason in settings["gpufabric_waive"].items()}
    known_words("gpufabric_waive", [check_id for check_id in given if check_id not in _RETIRED], CHECKS)
    for check_id, reason in given.items():
        if not isinstance(reason, str) or not reason.strip() or reason.lower() in ("true", "false", "yes", "no"):
            raise SettingError(f"the waiver of {check_id} needs a reason, in words")
    return given


def settle(findings: Iterable[Finding], waived: Mapping[str, str]) -> dict[str, Any]:
    """A node's status and findings. A waived cause hides nothing; any other is as grave as what it hides."""
    ordered = list(dict.fromkeys(findings))
    standing = [finding for finding in ordered if finding.id not in waived]
    roots = {finding: _root(finding, standing) for finding in standing}
    gravest: dict[Finding, str] = {}
    for finding, root in roots.items():
        gravest[root] = min(finding.severity, gravest.get(root, root.severity), key=SEVERITIES.index)
    shown = [root._replace(severity=severity) for root, severity in gravest.items()]
    hidden = [{**finding._asdict(), "cause": root.id} for finding, root in roots.items() if root != finding]
    return {
        "status": status_of(standing),
        "findings": [finding.record() for finding in sorted(shown, key=lambda f: SEVERITIES.index(f.severity))],
        "hidden": hidden,
        "waived": [{**finding._asdict(), "reason": waived[finding.id]} for finding in ordered if finding.id in waived],
    }


def _root(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """A test keeps `hides` free of loops."""
    cause = next((other for other in findings if other.id in CHECKS and finding.id in CHECKS[other.id].hides), None)
    return _root(cause, findings) if cause else finding
