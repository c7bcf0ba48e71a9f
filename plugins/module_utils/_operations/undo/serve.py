"""A rollback or an uninstall on one node: in its container, if it has one, and on the host."""

from __future__ import annotations

from ..._base.files import untrusted, why_untrusted
from ..._runtime.context import Context
from ..._undo.environments import known_sites, sharing
from ..._undo.outcome import Outcome
from .records import PlaceAnswer, UndoAnswer, UndoRequest
from .rollback import candidates, roll_back
from .uninstall import Uninstall


def undo(context: Context, request: UndoRequest) -> UndoAnswer:
    places: list[PlaceAnswer] = []
    if context.container_name:
        contained = [name for name, traits in request["traits"].items() if traits["in_container"]]
        inside = [name for name in request["components"] if name in contained]
        places.append(context.inside(undo_here, {"request": {**request, "components": inside}}))
        on_host = [name for name in request["components"] if name not in contained]
        cached = inside if request["everything"] else []
        request = {**request, "components": on_host, "python": None, "leave": {}, "cached": cached}
    if context.check_mode or not any(one["severity"] == "error" for place in places for one in place["findings"]):
        places.append(undo_here(context.with_options({"container": None}), request))
    return {"places": places, "busy": context.read_busy() if context.check_mode else None}


def undo_here(context: Context, request: UndoRequest) -> PlaceAnswer:
    if reason := why_untrusted(context.prefix) or why_untrusted(context.home):
        raise untrusted(context.prefix, reason)
    outcome, python, offered = Outcome(context), request["python"], []
    sites = known_sites(context.prefix, python["site_packages"] if python else None, context.environment)
    found = {str(site): sharing(site) for site in sites}
    if request["operation"] == "uninstall":
        Uninstall(outcome, request, sites).run()
    else:
        offered = candidates(context.home)
        roll_back(outcome, request["components"], request["traits"], python, request["stay"])
    return {
        "components": outcome.components,
        "findings": outcome.findings,
        "kept": outcome.kept,
        "diff": outcome.diffs,
        "shared": {site: (identity, users) for site, (identity, users) in found.items() if identity},
        "candidates": offered,
    }
