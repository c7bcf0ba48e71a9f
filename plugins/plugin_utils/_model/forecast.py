"""What a real run would do to one node: as a dry run's plan sees it, and as its report tells it."""

from __future__ import annotations

from typing import Literal, TypedDict

from ...module_utils._base.finding import FindingRecord
from ...module_utils._operations.outlook import Question

# What would become of work that disturbs jobs.
Jobs = Literal["idle", "wait", "drain", "disturb"]


class Footprint(TypedDict):
    packages: list[str]  # of the OS
    creates: list[str]
    changes: list[str]
    may_change: list[str]  # only the role knows their content
    services: list[str]
    modules: list[str]
    ports: list[int]


class _Purpose(TypedDict):
    version: str
    reason: str


class PlannedStep(_Purpose, Footprint):
    disturbs_jobs: bool
    actions: list[str]


class PlannedBuild(_Purpose):
    compiles: bool  # or it is only fetched
    unless_stored: bool
    packages: list[str]


class HostPlan(TypedDict):
    refused: bool
    jobs: Jobs
    steps: dict[str, PlannedStep]
    builds: dict[str, list[PlannedBuild]]
    reboot: Literal["no", "needed", "automatic"]
    new_findings: list[FindingRecord]
    cleared_findings: list[str]


class Forecast(TypedDict):
    """The plan lists all that the steps want. The answers to the questions narrow that to what the node lacks."""

    plan: HostPlan
    questions: dict[str, Question]
    may_reboot: bool


def build_key(component: str, place: int) -> str:
    """Among the questions, where a step's key is its component."""
    return f"{component} build {place}"
