"""Which nodes a rollout reboots, and whether one has come back healthy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._base.finding import Finding, has_error
from .._planning.planner import NodePlan

# After these, a rollout must not go on to the next node.
_NOT_HEALTHY = ("reboot_required", "ibgda_options_not_applied")
STOPPED = Finding("reboot_required", "warning", "the reboots were stopped before this node", "", "Mend the other node.")


def due_for_reboot(plans: Mapping[str, NodePlan], asked: bool) -> list[str]:
    """asked is true in reboot.yml, where running it is the permission."""
    return [
        name
        for name, plan in plans.items()
        if plan.node
        and not plan.node.settings["gpufabric_sliced"]  # every slice would take its own batch down at once
        and (asked or plan.node.settings["gpufabric_allow_reboot"])
        and any(finding.id == "reboot_required" for finding in plan.findings)
        and not has_error(plan.findings)
    ]


def refusal_to_reboot(facts: Mapping[str, Any], controller_boot_id: str, local: bool) -> Finding | None:
    """The same boot id also shows a controller that runs in a container on the node."""
    if local or facts["os"]["boot_id"] == controller_boot_id:
        summary = "it was not rebooted, because the controller runs on it"
        return Finding("reboot_required", "warning", summary, "", "Reboot it yourself.")
    return None


def why_unhealthy(entry: Mapping[str, Any]) -> Finding | None:
    bad = [f for f in entry["findings"] if f["severity"] == "error" or f["id"] in _NOT_HEALTHY]
    if not bad:
        return None
    summary, remedy = "it did not come back healthy, so the reboots were stopped", "Mend it; it was not resumed."
    return Finding("reboot_failed", "error", summary, "\n".join(finding["summary"] for finding in bad), remedy)
