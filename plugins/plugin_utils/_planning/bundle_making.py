"""Plan the making of a bundle: what each node gathers, and the little that must be installed on it for that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._base.finding import Failure
from ...module_utils._facts.records import Python
from ...module_utils._fetch.bundle_items import without_token
from ...module_utils._observation.records import Observation
from .._components.registry import COMPONENTS
from .._model.history import Inspection
from .._model.node import Node
from .._model.plan import NodePlan
from .._model.step import Artifact, Download
from .._recipes.downloads import build_downloads
from .._store.resolver import Resolver


def make_gatherer(node: Node) -> None:
    """It downloads, and gathers also what its own environment happens to have."""
    for target in node.targets.values():
        target.settings = {**target.settings, "gpufabric_bundle": None, "gpufabric_force": False}
    if python := node.facts["python"]:
        decisive = {name for component in COMPONENTS.values() for name in component.reads_packages()}
        kept = {name: package for name, package in python["packages"].items() if name in decisive}
        node.environment.observation = _with_python(node.environment.observation, {**python, "packages": kept})


def as_bare(inspection: Inspection | Failure) -> Inspection | Failure:
    """The node before gpufabric made its environment. A bare node's first plan asks for what this one does."""
    if "finding" in inspection or inspection["settings"]["gpufabric_python"]:
        return inspection
    return {**inspection, "observation": _with_python(inspection["observation"], None)}


def _with_python(observation: Observation, python: Python | None) -> Observation:
    return {**observation, "facts": {**observation["facts"], "python": python}}


def all_downloads(node: Node) -> Iterator[tuple[str, Download]]:
    for name, step in node.steps.items():
        for_build = build_downloads(node.targets[COMPONENTS[name].scope], step.artifact) if step.artifact else []
        yield from ((name, download) for download in (*step.downloads(), *for_build))


def addresses(plans: Mapping[str, NodePlan]) -> list[str]:
    nodes = (plan.node for plan in plans.values() if plan.node)
    return sorted({address for node in nodes for _name, one in all_downloads(node) for address in one.addresses})


def commits(node: Node) -> dict[str, str]:
    return {without_token(name): commit for step in node.steps.values() for name, commit in step.commits.items()}


def lacks(resolver: Resolver, name: str) -> bool:
    return resolver.making is not None and bool(resolver.fault(resolver.making, name))


def artifacts_to_get(node: Node, resolver: Resolver) -> dict[str, Artifact]:
    """By component: those that the bundle lacks, or whose dependencies it lacks."""
    read = {name for name, one in all_downloads(node) if "artifact" in one.request and lacks(resolver, one.name)}
    built, making = {name: step.artifact for name, step in node.steps.items() if step.artifact}, resolver.making
    return {
        name: artifact
        for name, artifact in built.items()
        if artifact.fresh or name in read or (making and lacks(resolver, making.real_name(artifact.name)))
    }


def prerequisites(plan: NodePlan, node: Node, resolver: Resolver) -> set[str]:
    """The components that the node's compiles need."""
    wanted = artifacts_to_get(node, resolver).items()
    compiled = {name for name, a in wanted if a.recipe["commands"] and (a.fresh or a.name not in node.artifacts)}
    needed: set[str] = set()
    for name in reversed(plan.decisions):
        if name in compiled | needed:
            needed.update(plan.decisions[name].needs)
    return needed


def keep_prerequisites(plan: NodePlan, node: Node, resolver: Resolver, of_environments: set[str]) -> None:
    needed = prerequisites(plan, node, resolver) | of_environments
    for name, decision in plan.decisions.items():
        if decision.state in ("pending", "deferred") and name not in needed:
            decision.state, decision.reason = "left_out", "it is only bundled"
