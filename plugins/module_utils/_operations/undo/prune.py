"""Keep only a component's newest versions, and always those that a rollback could need."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from ..._base.files import link_target
from ..._receipts.history import artifact_of, built_for, generations, installed_from, releases, stored_receipts
from ..._runtime.context import Context
from ..._undo.outcome import Outcome
from ..._undo.prefix import build_products, releases_in


def prune(context: Context, request: dict[str, Any]) -> dict[str, Any]:
    """The host keeps a container's artifacts too, so it spares those that the container does."""
    inside = context.inside(prune_here, {"request": request}) if context.container_name else {"diff": [], "spared": []}
    spare = [*request["spare"], *inside["spared"]]
    diff = inside["diff"] + prune_here(context, {**request, "spare": spare})["diff"]
    return {"changed": bool(diff), "diff": diff}


def prune_here(context: Context, request: dict[str, Any]) -> dict[str, Any]:
    outcome, component, keep = Outcome(context), request["component"], request["keep"]
    with contextlib.ExitStack() as stack:
        outcome.hold(stack, "nvshmem", "artifacts")
        held = stored_receipts(context.prefix)
        needed = _needed(context.prefix, component, held)
        homes = [release.parent for release in releases(held[component])] if component in held else []
        if needed is None:
            return outcome.result(spared=list(build_products(context.prefix, request["build_dir"], component)))
        # A job that was started under gpufabric_allow_busy may still use any of them.
        if homes and request["releases"] and context.read_busy()["state"] is False:
            outcome.as_owner(homes[0], lambda theirs: _prune_releases(theirs, homes[0], needed, keep))
        products = build_products(context.prefix, request["build_dir"], component)
        # NVSHMEM's folders end as their artifacts do. An editable checkout is compared with its artifact.
        spared = {name for name in products if any(artifact_of(one) == name or one[-8:] == name[-8:] for one in needed)}
        spared.update(request["spare"], map(artifact_of, outcome.kept))
        for name in surplus(products, spared, keep):
            outcome.discard(*products[name])
    return outcome.result(spared=sorted(spared))


def surplus(versions: dict[str, list[Path]], spared: set[str], keep: int) -> list[str]:
    """The oldest, beyond keep in all."""
    others = sorted(set(versions) - spared, key=lambda name: -max(path.lstat().st_mtime for path in versions[name]))
    return others[max(0, keep - len(spared.intersection(versions))) :]


def _needed(prefix: str, component: str, held: dict[str, Any]) -> set[str] | None:
    """Folders and artifacts. None when it cannot be told which NVSHMEM a wheel links."""
    needed = {installed_from(component, one) for one in generations(held[component])} if component in held else set()
    for name, receipt in held.items() if component == "nvshmem" else ():
        for tie in (built_for(prefix, name, one) for one in generations(receipt)):
            if tie is None:
                return None
            needed.add(tie.get("nvshmem_path"))
    return set(filter(None, needed))


def _prune_releases(outcome: Outcome, home: Path, needed: set[str], keep: int) -> None:
    versions = {str(release): [release] for release in releases_in(home)}
    outcome.kept.update({name: "it has a checkout" for name in versions if Path(f"{name}-checkout").exists()})
    linked = {str(home / (link_target(home / link) or link)) for link in ("current", "previous")}
    for name in surplus(versions, {*needed, *linked, *outcome.kept}, keep):
        outcome.discard_tree(Path(name))
