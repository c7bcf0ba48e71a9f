"""What gpufabric-health is told when it is installed, and what it finds."""

from __future__ import annotations

from typing import TypedDict

from ..._base.finding import FindingRecord
from ..diagnose import NodeCriteria
from ..observe.target import TargetRequest

HEALTHY, PROBLEM, UNKNOWN = range(3)  # the exit codes


class _Several(TypedDict, total=False):
    environments: list[str]


class HealthSettings(_Several):
    prefix: str
    target: TargetRequest
    criteria: NodeCriteria
    event_hours: float
    fail_on: list[str]  # the warnings that are problems too
    timeout: float
    drain: bool
    scontrol: str
    textfile: str | None


class Health(TypedDict):
    code: int
    message: str
    findings: list[FindingRecord]
    not_tested: list[str]
