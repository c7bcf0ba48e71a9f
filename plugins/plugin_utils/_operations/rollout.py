"""A staged change: a canary first, then batches, until too many nodes have failed."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...module_utils._base.finding import Finding, has_error
from .._components.registry import COMPONENTS
from .._model.instructions import Instructions, StepInstruction
from .._model.plan import NodePlan


def staged_nodes(plans: Mapping[str, NodePlan]) -> dict[str, bool]:
    """The nodes that have work, with whether it disturbs jobs. The best canaries come first: idle, with most to do."""
    staged: dict[str, tuple[bool, bool, int]] = {}
    for plan in plans.values():
        node = plan.node
        if node and node.builder != "only" and not has_error(plan.findings):
            waiting = plan.with_state("deferred") if node.settings["gpufabric_drain_command"] else []
            if work := [one for one in (*plan.runnable, *waiting) if not COMPONENTS[one].fleet_wide]:
                disturbs = not all(node.steps[component].safe_while_busy for component in work)
                harmless, _busy, size = staged.get(node.machine.name, (True, False, 0))
                staged[node.machine.name] = (harmless and not disturbs, node.busy, size - len(work))
    return {name: not staged[name][0] for name in sorted(staged, key=staged.__getitem__)}


def unstaged(steps: Mapping[str, StepInstruction]) -> dict[str, StepInstruction]:
    """What is one thing for the whole fleet goes to all nodes at once, before the batches."""
    return {name: step for name, step in steps.items() if COMPONENTS[name].fleet_wide}


def buildable_now(plan: NodePlan) -> list[str]:
    """What a staged node can build before any node is drained: it is idle, and has all that the build needs."""
    pending = {name: plan.decisions[name].needs for name in plan.runnable if plan.node and not plan.node.busy}
    return [name for name, needs in pending.items() if all(plan.decisions[need].state == "current" for need in needs)]


def held_back(instructions: Instructions, drains: bool, buildable: Collection[str]) -> Instructions:
    """For a staged node, until its batch. It supplies artifacts, and installs none."""
    offers = {
        name: [task for task in own if name in buildable or not task["elected"]]
        for name, own in instructions["supplies"].items()
    }
    return {
        **instructions,
        "steps": unstaged(instructions["steps"]),
        "deferred": {} if drains else instructions["deferred"],
        "supplies": {name: own for name, own in offers.items() if own},
        "pruning": {},
    }


def in_batch(instructions: Instructions) -> Instructions:
    """Later batches need what this one builds."""
    steps, supplies = instructions["steps"], instructions["supplies"]
    return {
        **instructions,
        "steps": {name: step for name, step in steps.items() if not COMPONENTS[name].fleet_wide},
        "supplies": {name: [{**task, "for_others": True} for task in own] for name, own in supplies.items()},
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
        "deferred",
        "warning",
        "the rollout was stopped before this node",
        cause,
        "Repair those nodes, or wait until they are idle, and run site.yml again.",
    )
