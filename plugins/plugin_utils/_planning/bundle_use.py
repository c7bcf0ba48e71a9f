"""Plan a run from a bundle: what a step takes from it, and what it lacks."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

from ...module_utils._base.problem import Problem
from ...module_utils._fetch.bundle_items import lacking
from .._model.component import Artifact, Node, Step
from .._recipes.downloads import Need, build_needs, install_needs
from .._store.bundle import Bundle


def bundle_of(node: Node) -> Bundle | None:
    folder = node.settings["gpufabric_bundle"]
    return node.resolver.bundle(folder) if folder else None


def require_items(component: str, node: Node, step: Step) -> None:
    """Raise a Problem that names all that a pending step would miss."""
    bundle = bundle_of(node)
    if bundle is None:
        return
    due = _due(component, node, step)
    labels = {need.name: need.label for need in due if not need.optional}
    if due or step.artifact:
        bundle.require_whole()
    if (artifact := step.artifact) and (artifact.fresh or artifact.name not in node.artifacts):
        if bundled_record(node, artifact):
            labels[_final_name(bundle, node, artifact)] = f"the build of {component}"
        else:
            labels.update({need.name: need.label for need in build_needs(node, artifact)})
    faults = {name: node.resolver.fault(bundle, name) for name in labels}
    if lines := [f"{name}.tar {fault}: {labels[name]}" for name, fault in faults.items() if fault]:
        raise lacking(lines)


def bundled_record(node: Node, artifact: Artifact) -> dict[str, Any] | None:
    bundle = bundle_of(node)
    with contextlib.suppress(Problem):  # require_items names an unusable bundle, where it is needed
        return bundle.record(_final_name(bundle, node, artifact)) if bundle and not artifact.fresh else None
    return None


def _final_name(bundle: Bundle, node: Node, artifact: Artifact) -> str:
    return bundle.real_name(artifact.name) if node.expected_python else artifact.name


def step_deliveries(component: str, node: Node, step: Step, writer: bool) -> list[dict[str, Any]]:
    if not bundle_of(node):
        return []
    return _deliveries(node, (need for need in _due(component, node, step) if writer or "packages" in need.request))


def build_deliveries(node: Node, artifact: Artifact) -> list[dict[str, Any]]:
    with contextlib.suppress(Problem):  # a builder with an unusable bundle fails, and another node takes over
        return _deliveries(node, build_needs(node, artifact)) if bundle_of(node) else []
    return []


def _due(component: str, node: Node, step: Step) -> list[Need]:
    return [need for need in install_needs(component, node, step) if not need.in_place]


def _deliveries(node: Node, needs: Iterable[Need]) -> list[dict[str, Any]]:
    """What the bundle lacks is left out: the node names it if it does need it."""
    bundle = node.resolver.bundle(node.settings["gpufabric_bundle"])
    usable = (need for need in needs if not (need.optional and node.resolver.fault(bundle, need.name)))
    records = ((need, bundle.record(need.name)) for need in usable)
    return [{"name": need.name, "sha256": record["sha256"], **need.unless} for need, record in records if record]
