"""Plan a run from a bundle: what a step takes from it, and what it lacks."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import cast

from ...module_utils._base.problem import Problem
from ...module_utils._build.records import Checksum
from ...module_utils._fetch.bundle_items import lacking
from ...module_utils._operations.bundle.records import Delivery
from .._model.node import Target
from .._model.step import Artifact, Download, Step
from .._recipes.downloads import build_downloads
from .._store.bundle import Bundle
from .._store.resolver import Resolver


def require_items(component: str, target: Target, step: Step, resolver: Resolver) -> None:
    """Raise a Problem that names all that a pending step would miss."""
    bundle = _bundle_of(target, resolver)
    if bundle is None:
        return
    due = _due(step)
    labels = {download.name: download.label for download in due if not download.optional}
    if due or step.artifact:
        bundle.require_whole()
    if (artifact := step.artifact) and (artifact.fresh or artifact.name not in target.node.artifacts):
        if bundled_record(target, artifact, resolver):
            labels[_final_name(bundle, target, artifact)] = f"the build of {component}"
        else:
            labels.update({download.name: download.label for download in build_downloads(target, artifact)})
    faults = {name: resolver.fault(bundle, name) for name in labels}
    if lines := [f"{name}.tar {fault}: {labels[name]}" for name, fault in faults.items() if fault]:
        raise lacking(lines)


def bundled_record(target: Target, artifact: Artifact, resolver: Resolver) -> Checksum | None:
    bundle = _bundle_of(target, resolver)
    with contextlib.suppress(Problem):  # require_items names an unusable bundle, where it is needed
        return bundle.record(_final_name(bundle, target, artifact)) if bundle and not artifact.fresh else None
    return None


def step_deliveries(target: Target, step: Step, writer: bool, resolver: Resolver) -> list[Delivery]:
    bundle = _bundle_of(target, resolver)
    if bundle is None:
        return []
    return _deliveries(bundle, (one for one in _due(step) if writer or "packages" in one.request), resolver)


def build_deliveries(target: Target, artifact: Artifact, resolver: Resolver) -> list[Delivery]:
    bundle = _bundle_of(target, resolver)
    with contextlib.suppress(Problem):  # a builder with an unusable bundle fails, and another node takes over
        return _deliveries(bundle, build_downloads(target, artifact), resolver) if bundle else []
    return []


def _bundle_of(target: Target, resolver: Resolver) -> Bundle | None:
    folder = target.settings["gpufabric_bundle"]
    return resolver.bundle(folder) if folder else None


def _final_name(bundle: Bundle, target: Target, artifact: Artifact) -> str:
    return bundle.real_name(artifact.name) if target.future_python else artifact.name


def _due(step: Step) -> list[Download]:
    return [download for download in step.downloads() if not download.in_place]


def _deliveries(bundle: Bundle, downloads: Iterable[Download], resolver: Resolver) -> list[Delivery]:
    """What the bundle lacks is left out: the node names it if it does need it."""
    usable = (one for one in downloads if not (one.optional and resolver.fault(bundle, one.name)))
    records = ((one, bundle.record(one.name)) for one in usable)
    return [
        cast(Delivery, {"name": one.name, "sha256": record["sha256"], **one.unless})
        for one, record in records
        if record
    ]
