"""A rollback or an uninstall on one node: in its container, if it has one, and on the host."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..._base.files import untrusted, why_untrusted
from ..._runtime.context import Context
from ..._undo.environments import known_sites, sharing
from ..._undo.outcome import Outcome
from .rollback import candidates, roll_back
from .uninstall import Uninstall


def undo(context: Context, request: dict[str, Any]) -> dict[str, Any]:
    names, places = request["components"], []
    if context.container_name:
        inside = [name for name in names if name in request["python_level"]]
        places.append(context.inside(undo_here, {"request": {**request, "components": inside}}))
        names, request = [name for name in names if name not in inside], {**request, "python": None, "leave": {}}
    if context.check_mode or not any(one["severity"] == "error" for place in places for one in place["findings"]):
        cached = request["python_level"] if places and request["everything"] else []  # the host has their artifacts
        on_host = {**request, "components": names, "cached": cached}
        places.append(undo_here(context.but(container=None), on_host))
    return {"places": places, "busy": context.read_busy() if context.check_mode else None}


def undo_here(context: Context, request: dict[str, Any]) -> dict[str, Any]:
    if reason := why_untrusted(context.prefix):
        raise untrusted(context.prefix, reason)
    outcome, sites = Outcome(context), known_sites(context.prefix, request["python"])
    shared = {str(site): found for site in sites if (found := sharing(Path(site)))[0]}
    if request["operation"] == "uninstall":
        Uninstall(outcome, request, sites).run(request["components"])
        return outcome.result(shared=shared, candidates=[])
    offered = candidates(context.prefix)
    roll_back(outcome, request["components"], request["python"])
    return outcome.result(shared=shared, candidates=offered)
