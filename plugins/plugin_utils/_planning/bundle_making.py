"""Plan the making of a bundle: what each node gathers, and the little that must be installed on it for that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ...module_utils._fetch.bundle_items import without_token
from .._config.pins import pins
from .._model.component import Artifact, Node
from .._recipes.downloads import Need, build_needs, install_needs
from .targets import view_for

if TYPE_CHECKING:
    from .planner import NodePlan


def as_gatherer(node: Node) -> None:
    """It downloads, and gathers also what its own environment happens to have."""
    node.settings = {**node.settings, "gpufabric_bundle": None, "gpufabric_force": False}
    if node.facts["python"]:
        # Its vLLM or SGLang stays, since that decides which DeepEP is bundled.
        kept = {name: p for name, p in node.facts["python"]["packages"].items() if name in pins("deepep")["consumers"]}
        node.seen = {**node.seen, "facts": {**node.facts, "python": {**node.facts["python"], "packages": kept}}}


def as_bare(observation: Mapping[str, Any]) -> Mapping[str, Any]:
    """The node before gpufabric made its environment. A bare node's first plan asks for what this one does."""
    if "seen" not in observation or observation["settings"]["gpufabric_python"]:
        return observation
    seen = observation["seen"]
    return {**observation, "seen": {**seen, "facts": {**seen["facts"], "python": None}}}


def all_needs(node: Node) -> Iterator[tuple[str, Need]]:
    for name, step in node.steps.items():
        view = view_for(name, node)
        needs = install_needs(name, view, step) + (build_needs(view, step.artifact) if step.artifact else [])
        yield from ((name, need) for need in needs)


def addresses(plans: Mapping[str, NodePlan]) -> list[str]:
    nodes = (plan.node for plan in plans.values() if plan.node)
    return sorted({address for node in nodes for _name, need in all_needs(node) for address in need.addresses})


def commits(node: Node) -> dict[str, str]:
    return {without_token(name): commit for step in node.steps.values() for name, commit in step.commits.items()}


def lacks(node: Node, name: str) -> bool:
    making = node.resolver.making
    return making is not None and bool(node.resolver.fault(making, name))


def artifacts_to_get(node: Node) -> dict[str, Artifact]:
    """By component: those that the bundle lacks, or whose dependencies it lacks."""
    read = {name for name, need in all_needs(node) if "artifact" in need.request and lacks(node, need.name)}
    built, making = {name: step.artifact for name, step in node.steps.items() if step.artifact}, node.resolver.making
    return {
        name: artifact
        for name, artifact in built.items()
        if artifact.fresh or name in read or (making and lacks(node, making.real_name(artifact.name)))
    }


def prerequisites(plan: NodePlan, node: Node) -> set[str]:
    """The components that the node's compiles need."""
    wanted = artifacts_to_get(node).items()
    compiled = {name for name, a in wanted if a.recipe["commands"] and (a.fresh or a.name not in node.artifacts)}
    needed: set[str] = set()
    for name in reversed(plan.decisions):
        if name in compiled | needed:
            needed.update(plan.decisions[name].needs)
    return needed


def keep_prerequisites(plan: NodePlan, node: Node) -> None:
    needed = prerequisites(plan, node)
    for name, decision in plan.decisions.items():
        if decision.state in ("pending", "deferred") and name not in needed:
            decision.state, decision.reason = "left_out", "it is only bundled"
