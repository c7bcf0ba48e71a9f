"""A node's plan: a decision for each component, on the target that it goes into."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ...module_utils._base.finding import Finding, has_error
from .node import Node, Target
from .report import EntryParts
from .step import Artifact, Step

State = Literal["current", "pending", "deferred", "left_out", "refused"]


@dataclass
class Decision:
    target: Target
    state: State
    reason: str = ""
    step: Step | None = None
    digest: str = ""
    needs: list[str] = field(default_factory=list)
    forced: bool = False  # pending only because of gpufabric_force
    deferral: Finding | None = None
    conflict: Finding | None = None  # when it is left out for one
    undoes_rollback: bool = False  # the node was rolled back from this very version
    writer: bool = True  # false where another node writes the shared environment
    staged: bool = False  # the shared environment has the release already
    alone: bool = False  # the node switches without the others that share the environment

    @property
    def needs_artifact(self) -> bool:
        return self.writer and not self.staged


@dataclass
class Supply:
    """An artifact that this node is to build, or has and is to offer."""

    component: str
    artifact: Artifact
    build: bool
    for_others: bool
    needs: list[str]  # the components that its build needs


@dataclass
class NodePlan:
    node: Node | None = None  # None when the node could not be read
    decisions: dict[str, Decision] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    supplies: list[Supply] = field(default_factory=list)
    bundle_faults: list[Finding] = field(default_factory=list)  # those of the findings that only a plan to run sees
    entry: EntryParts = field(default_factory=EntryParts)  # for the report, from a rollback or an uninstall

    def with_state(self, state: State) -> list[str]:
        return [name for name, decision in self.decisions.items() if decision.state == state]

    @property
    def runnable(self) -> list[str]:
        """A node with any refusal is not changed at all."""
        return self.with_state("pending") if self.node and self.node.applying and not has_error(self.findings) else []
