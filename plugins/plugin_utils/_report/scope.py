"""Whether a run has the whole fleet. A slice or a limit must never pass for it."""

from __future__ import annotations

from .._config.settings import Settings
from .._model.report import FleetScope

SCOPE_SETTINGS = ("gpufabric_expect_nodes", "gpufabric_sliced")


def fleet_scope(nodes: int, in_inventory: int, in_mesh: int, settings: Settings, under_awx: bool) -> FleetScope:
    stated, sliced = settings["gpufabric_expect_nodes"], settings["gpufabric_sliced"]
    expected = max(stated or in_mesh, in_inventory)
    reason = None
    if sliced:
        reason = "it is one slice of a job"
    elif nodes < in_inventory:
        reason = "--limit narrows it"
    elif nodes < expected:
        source = "gpufabric_expect_nodes is" if stated else "the mesh has"
        reason = f"the inventory has {in_inventory} nodes, and {source} {expected}"
    elif under_awx and not stated:  # the mesh proves nothing, since this very slice may have made it
        reason = "AWX does not tell a job whether it is a slice; set gpufabric_expect_nodes"
    known = expected > nodes or reason is None
    return {"whole": reason is None, "nodes": nodes, "expected": expected if known else None, "reason": reason}


def why_too_few(in_inventory: int, settings: Settings) -> str | None:
    stated = settings["gpufabric_expect_nodes"]
    if stated and in_inventory < stated and not settings["gpufabric_sliced"]:
        return (
            f"The inventory has {in_inventory} nodes, and gpufabric_expect_nodes is {stated}. "
            "Add the missing nodes to the inventory, or lower the number. For a sliced job, set gpufabric_sliced=true."
        )
    return None
