"""A node's part in the making of a bundle."""

from __future__ import annotations

from typing import TypedDict, final

from ...module_utils._base.finding import FindingRecord
from ...module_utils._operations.bundle.records import GatherItem
from .artifact_task import ArtifactTask
from .instructions import ContextSettings


class Need(GatherItem):
    label: str
    optional: bool


class _Labelled(TypedDict, total=False):
    label: str  # of the artifact


class ComponentWork(_Labelled):
    artifact: ArtifactTask | None
    needs: list[Need]


@final
class NoGathering(TypedDict):
    """For a node that has no plan, or an error."""

    findings: list[FindingRecord]
    folder: str


@final
class Gathering(ContextSettings):
    findings: list[FindingRecord]
    folder: str
    components: dict[str, ComponentWork]
    commits: dict[str, str]
    foreseen: dict[str, str]
