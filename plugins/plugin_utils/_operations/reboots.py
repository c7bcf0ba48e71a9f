"""Which nodes a rollout reboots, and whether one has come back healthy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...module_utils._base.finding import Finding, has_error
from ...module_utils._facts.records import Facts
from .._model.plan import NodePlan

# After these, a rollout must not go on to the next node.
_NOT_HEALTHY = ("reboot_required", "ibgda_options_not_applied")
STOPPED = Finding(
    "reboot_required",
    "warning",
    "the reboots were stopped before this node",
    "",
    "Repair the node whose reboot failed, and run playbooks/reboot.yml.",
)


def due_for_reboot(plans: Mapping[str, NodePlan], asked: bool) -> list[str]:
    """asked is true in reboot.yml, where running it is the permission."""
    return [
        name
        for name, plan in plans.items()
        if plan.node
        and not plan.node.host
        and not plan.node.settings["gpufabric_sliced"]  # every slice would take its own batch down at once
        and (asked or plan.node.settings["gpufabric_allow_reboot"])
        and any(finding.id == "reboot_required" for finding in plan.findings)
        and not has_error(plan.findings)
    ]


def refusal_to_reboot(facts: Facts, controller_boot_id: str, local: bool) -> Finding | None:
    """The same boot id also shows a controller that runs in a container on the node."""
    if local or facts["os"]["boot_id"] == controller_boot_id:
        summary = "it was not rebooted, because the controller runs on it"
        return Finding("reboot_required", "warning", summary, "", "Reboot it yourself.")
    return None


def why_unhealthy(findings: Iterable[Finding]) -> Finding | None:
    bad = [finding for finding in findings if finding.severity == "error" or finding.id in _NOT_HEALTHY]
    if not bad:
        return None
    summary, remedy = (
        "it did not come back healthy, so the reboots were stopped",
        "Repair what was found and run verify.yml. The node was not resumed, so resume it yourself.",
    )
    return Finding("reboot_failed", "error", summary, "\n".join(finding.summary for finding in bad), remedy)
