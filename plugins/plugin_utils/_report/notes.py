"""What nodes are told once the fleet is judged."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._checks.registry import FAILED_HARDWARE
from .._components.registry import COMPONENTS
from .._model.component import Verdicts
from .._model.plan import NodePlan
from .._model.report import HostEntry, Report
from .build import ALWAYS_BAD

_SPOIL_A_JOB = {*FAILED_HARDWARE, "drift_hardware", "proof_slow", "proof_undecided"}


def notes_for(plans: Mapping[str, NodePlan], report: Report) -> dict[str, dict[str, Mapping[str, object]]]:
    """By node and component. Only where there is news, so a converged node runs nothing for this."""
    unhealthy = {name for name, host in report["hosts"].items() if not _is_healthy(host)}
    verdicts, notes = Verdicts(set(report["hosts"]) - unhealthy, unhealthy), {}
    for name, node in ((name, plan.node) for name, plan in plans.items() if plan.node and not plan.node.host):
        own = {one.name: note for one in COMPONENTS.values() if (note := one.note(node.targets[one.scope], verdicts))}
        if own and report["hosts"][name]["status"] != "unreachable":
            notes[name] = own
    return notes


def _is_healthy(host: HostEntry) -> bool:
    return host["status"] not in ALWAYS_BAD and not any(one["id"] in _SPOIL_A_JOB for one in host["findings"])
