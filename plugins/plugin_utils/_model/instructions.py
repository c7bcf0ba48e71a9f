"""A node's part of the plan, as the JSON that its roles and probes read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypedDict

from ...module_utils._base.finding import FindingRecord
from ...module_utils._operations.bundle.records import Delivery
from ...module_utils._operations.undo.records import PruneRequest
from ...module_utils._python.records import Interpreter
from ...module_utils._receipts.records import Evidence, Provenance
from ...module_utils._runtime.records import ContextOptions
from .artifact_task import ArtifactTask, SupplyTask


class StepInstruction(TypedDict):
    arguments: dict[str, object]  # the step's inputs and parameters
    version: str
    digest: str
    evidence: Evidence
    commits: dict[str, str]
    needs: list[str]
    provenance: Provenance  # for the receipt
    ledger: Interpreter | None  # the environment whose new packages are to be noted
    shared: str | None  # the identity of an environment that other nodes use too
    writer: bool
    alone: bool
    prepares: bool
    changes_facts: bool
    deliveries: list[Delivery]
    artifact_task: ArtifactTask | None


class ProbeRequest(TypedDict):
    """The arguments of the module verify."""

    peers: Mapping[str, object] | None
    components: dict[str, Mapping[str, object]]
    container: list[str] | None
    allow_busy: bool
    timeout: int


class ContextSettings(TypedDict):
    context: ContextOptions  # for every module that changes the node, with tokens masked
    has_secrets: bool


class Instructions(ContextSettings):
    steps: dict[str, StepInstruction]
    deferred: dict[str, FindingRecord]
    planned: list[str]
    accepted: list[str]  # those of them that will be as the settings ask, unless a role fails
    supplies: dict[str, list[SupplyTask]]
    rollbacks_undone: list[str]
    pruning: dict[str, PruneRequest]
    probes: ProbeRequest | None
    bundle_faults: list[FindingRecord]


def no_instructions() -> Instructions:
    return Instructions(
        steps={},
        deferred={},
        planned=[],
        accepted=[],
        supplies={},
        rollbacks_undone=[],
        pruning={},
        probes=None,
        bundle_faults=[],
        context={},
        has_secrets=False,
    )
