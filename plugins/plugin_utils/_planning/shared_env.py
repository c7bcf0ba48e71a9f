"""An environment that nodes share has one writer and one build key.

Each node switches to a new release when it is idle. What cannot be had twice changes only when all of them are.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ...module_utils._base.finding import Finding
from ...module_utils._base.problem import Problem
from ...module_utils._python.layout import users_folder
from .._config.batches import batch_sizes
from .._config.hostlist import compress
from .._model.component import Component
from .._model.node import Sharing, Target
from .._model.plan import NodePlan
from .._model.step import Step
from .._recipes.archs import archs_in, hardware_archs

MOST_OBSTACLES = 5


def share_environments(targets: Iterable[Target]) -> None:
    users = defaultdict(list)
    for target in targets:
        if (python := target.facts["python"]) and python["shared"]:
            users[python["shared"]].append(target)
    for identity, group in users.items():
        sharing = _sharing(identity, group)
        for target in group:
            target.sharing = sharing


def is_staged(component: Component, target: Target, step: Step) -> bool:
    return bool(component.switches_alone and step.release and target.observation.get("releases", {}).get(step.release))


def can_switch_alone(component: Component, target: Target, step: Step) -> bool:
    """A damaged release is replaced under all that use it. A container has no host name that lasts."""
    intact = step.release is not None and target.observation.get("releases", {}).get(step.release, True)
    return bool(target.sharing) and component.switches_alone and intact and "container" not in target.facts


def refuse_rollout(name: str, target: Target) -> None:
    """For a change that all users of the environment get at once, which no batch could ever make."""
    settings, sharing = target.settings, target.sharing
    if not sharing or sharing.users == 1 or settings["gpufabric_allow_busy"]:
        return
    if batch_sizes(settings["gpufabric_rollout"]):
        summary = f"this change of {name} reaches all nodes that share the environment, so it cannot be staged"
        remedy = "Make it while they are all idle, with -e gpufabric_rollout=0."
        raise Problem("shared_environment_conflict", summary, sharing.identity, remedy)


def elect_writers(plans: Mapping[str, NodePlan]) -> None:
    users = defaultdict(list)
    for plan in plans.values():
        for name, decision in plan.decisions.items():
            if decision.step and decision.step.in_environment and decision.target.sharing:
                users[decision.target.sharing.identity, name].append((plan, decision.step))
    for (identity, name), group in users.items():
        if len({step.artifact and step.artifact.name for plan, step in group}) > 1:
            summary = f"the nodes that share {identity} need different builds of {name}"
            remedy = "Give them the same OS, toolkit and settings, or an environment each."
            for plan, _step in group:
                plan.findings.append(Finding("shared_environment_conflict", "error", summary, "", remedy))
        for plan in [plan for plan, step in group if name in plan.runnable][1:]:
            plan.decisions[name].writer = False


def _sharing(identity: str, group: list[Target]) -> Sharing:
    # Users that this run does not see count too, or --limit would rebuild for fewer archs under their jobs.
    first, nodes = group[0], [target.node for target in group]
    folder, present = users_folder(first.require_python()["site_packages"]), {node.registered_name for node in nodes}
    absent = {name: text for name, text in first.observation["environment_users"].items() if name not in present}
    archs = {arch for target in group for arch in hardware_archs(target)}
    archs.update(arch for text in absent.values() for arch in archs_in(text or ""))
    busy = [node.name for node in nodes if node.busy]
    obstacles = [f"it waits for {compress(busy)[:200]}, where jobs use the same environment"] if busy else []
    if not first.settings["gpufabric_allow_busy"]:
        obstacles += (
            f"{name} shares the environment and is not in this run (if it is gone, delete {folder / name})"
            for name in absent
        )
    receipts, users = [target.receipts for target in group], len(group) + len(absent)
    return Sharing(identity, archs, obstacles[:MOST_OBSTACLES], bool(busy or absent), users, receipts)
