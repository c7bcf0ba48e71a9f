"""A staged change: a canary first, then batches, until too many nodes have failed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._base.finding import Finding, has_error
from .._config.settings import SettingError, words
from .._planning.planner import NodePlan

# The mesh is one thing for the whole fleet, and disturbs no job.
UNSTAGED = "ssh_mesh"


def batch_sizes(setting: Any) -> list[str]:
    """As Ansible's `serial` takes them; empty for no staging."""
    sizes = words(setting) if setting else []
    if sizes in ([], ["false"], ["no"], ["0"]):
        return []
    if sizes in (["true"], ["yes"]):
        return ["1", "25%"]
    if not all(re.fullmatch(r"[1-9]\d{0,5}|([1-9]\d?|100)%", size) for size in sizes):
        raise SettingError(f"gpufabric_rollout must be sizes such as 1,10,25%, not {setting!r}")
    return sizes if len(sizes) > 1 else ["1", *sizes]


def staged_nodes(plans: Mapping[str, NodePlan]) -> dict[str, bool]:
    """The nodes that have work, with whether it disturbs jobs. The best canaries come first: idle, with most to do."""
    staged = {}
    for name, plan in plans.items():
        node = plan.node
        if node and node.builder != "only" and not has_error(plan.findings):
            waiting = plan.with_state("deferred") if node.settings["gpufabric_drain_command"] else []
            if work := [component for component in (*plan.runnable, *waiting) if component != UNSTAGED]:
                disturbs = not all(node.steps[component].gentle for component in work)
                staged[name] = (not disturbs, node.busy, -len(work))
    return {name: not staged[name][0] for name in sorted(staged, key=staged.__getitem__)}


def held_back(orders: dict[str, Any], drains: bool) -> dict[str, Any]:
    """A staged node's orders for the time before its batch. It may offer what it has built, and builds nothing."""
    duties = {name: [duty for duty in own if not duty["elected"]] for name, own in orders["duties"].items()}
    return {
        **orders,
        "steps": {name: step for name, step in orders["steps"].items() if name == UNSTAGED},
        "deferred": {} if drains else orders["deferred"],
        "duties": {name: own for name, own in duties.items() if own},
    }


def in_batch(orders: dict[str, Any]) -> dict[str, Any]:
    """Later batches need what this one builds."""
    return {
        **orders,
        "steps": {name: step for name, step in orders["steps"].items() if name != UNSTAGED},
        "duties": {name: [{**duty, "for_others": True} for duty in own] for name, own in orders["duties"].items()},
    }


def why_stop(outcomes: Mapping[str, list[str]], batches: int, most_failures: int) -> Finding | None:
    """outcomes has the nodes of the batches so far, under `changed`, `failed` and `waiting`."""
    failed = outcomes["failed"]
    if len(failed) > (most_failures if batches > 1 else 0):
        cause = f"it failed on {', '.join(failed[:5])}"
    elif outcomes["waiting"] and not outcomes["changed"]:
        cause = f"no canary took the change: {', '.join(outcomes['waiting'][:5])} stayed busy"
    else:
        return None
    return Finding(
        "deferred", "warning", "the rollout was stopped before this node", cause, "Mend that, and run again."
    )
