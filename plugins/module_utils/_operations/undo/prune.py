"""Keep only a component's newest versions, and always those that a rollback could need."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..._base.files import link_target
from ..._python.selection import selected_releases
from ..._receipts.environments import held_elsewhere
from ..._receipts.history import artifact, generations, generations_of, linked, releases
from ..._receipts.records import Receipt
from ..._receipts.released import is_named_after
from ..._receipts.stored import stored_receipts
from ..._runtime.context import Context
from ..._runtime.records import Diff
from ..._undo.outcome import Outcome
from ..._undo.prefix import build_products, releases_in
from .records import PruneAnswer, PruneRequest


def prune(context: Context, request: PruneRequest) -> PruneAnswer:
    """The host keeps a container's artifacts too, so it spares those that the container does."""
    inside, spared = context.inside(prune_here, {"request": request}) if context.container_name else ([], [])
    diffs = inside + prune_here(context, {**request, "spare": [*request["spare"], *spared]})[0]
    return {"changed": bool(diffs), "diff": diffs}


def prune_here(context: Context, request: PruneRequest) -> tuple[list[Diff], list[str]]:
    """Returns the changes, and the artifacts that must stay."""
    outcome, component, keep = Outcome(context), request["component"], request["keep"]
    with contextlib.ExitStack() as stack:
        outcome.hold(stack, component, "artifacts")
        held = stored_receipts(context.home)
        everywhere = [held, *held_elsewhere(context.prefix, context.environment).values()]
        in_use = _linked_folders(context.prefix, component, everywhere)
        if in_use is None:
            return [], list(build_products(context.prefix, request["build_dir"], component))
        versions = generations_of(component, everywhere)
        needed = in_use.union(str(release) for one in versions for release in releases(one))
        homes = [release.parent for release in releases(held[component])] if component in held else []
        # A job that was started under gpufabric_allow_busy may still use any of them.
        if homes and request["releases"] and context.read_busy()["state"] is False:
            outcome.as_owner(homes[0], lambda theirs: _prune_releases(theirs, homes[0], needed, keep), homes[0])
        products = build_products(context.prefix, request["build_dir"], component)
        spared = {*request["spare"], *filter(None, (artifact(component, one) for one in versions))}
        # No receipt may name these folders' artifacts. An editable checkout is compared with its artifact.
        spared.update(name for name in products for folder in (*needed, *outcome.kept) if is_named_after(folder, name))
        for name in surplus(products, spared, keep):
            outcome.discard(*products[name])
    return outcome.diffs, sorted(spared)


def surplus(versions: dict[str, list[Path]], spared: set[str], keep: int) -> list[str]:
    """The oldest, beyond keep in all."""
    others = sorted(set(versions) - spared, key=lambda name: -max(path.lstat().st_mtime for path in versions[name]))
    return others[max(0, keep - len(spared.intersection(versions))) :]


def _linked_folders(prefix: str, component: str, held: list[dict[str, Receipt]]) -> set[str] | None:
    """Its folders that a kept version of another component was built for. None when that cannot be told."""
    links = [
        linked(prefix, name, one) for some in held for name, receipt in some.items() for one in generations(receipt)
    ]
    wanted = [link[component] for link in links if component in link]
    return None if None in wanted else {one.folder for one in wanted if one and one.folder}


def _prune_releases(outcome: Outcome, home: Path, needed: set[str], keep: int) -> None:
    versions = {str(release): [release] for release in releases_in(home)}
    outcome.kept.update({name: "it has a checkout" for name in versions if Path(f"{name}-checkout").exists()})
    pointed_at = {str(home / (link_target(home / link) or link)) for link in ("current", "previous")}
    for name in surplus(versions, {*needed, *pointed_at, *selected_releases(home), *outcome.kept}, keep):
        outcome.discard_tree(Path(name))
