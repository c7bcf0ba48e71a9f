"""A newer gpufabric recompiles nothing unasked: a node stays with what an earlier release chose, while that works."""

from __future__ import annotations

import contextlib

from ...module_utils._base.finding import Finding
from ...module_utils._base.problem import Problem
from .._model.component import Component, Conflict, Node, NotUsable, Step
from .bundle_use import bundled_record


def choose_step(component: Component, node: Node) -> Step:
    """Today's plan, unless the node, its bundle or the nodes like it have an earlier one."""
    if node.rebuilds(component.name):
        return component.plan(node)
    try:
        current = component.plan(node)
    except (Conflict, NotUsable, Problem):
        held = [step for step in _earlier(component, node) if any(_support(component, node, step))]
        if not held:
            raise
        return max(held, key=lambda step: _support(component, node, step))
    wanted = component.digest(current)
    others = any(held != wanted for held in node.fleet_holds.get(component.name, ()))  # the mesh has one for each node
    if not others and not node.settings["gpufabric_bundle"]:
        return current
    chosen = max([current, *_earlier(component, node)], key=lambda step: _support(component, node, step))
    if chosen is not current:
        chosen.findings.append(_newer_default(component.name, chosen, current))
    return chosen


def _earlier(component: Component, node: Node) -> list[Step]:
    steps: list[Step] = []
    with contextlib.suppress(Conflict, NotUsable, Problem):  # it is wrong for this node
        steps.extend(component.earlier_plans(node))
    return steps


def _support(component: Component, node: Node, step: Step) -> tuple[int, bool, int]:
    """Who has this very step, the weightiest first. Only like nodes can: the digest covers the build's platform."""
    name, wanted = component.name, component.digest(step)
    users = node.sharing.receipts if node.sharing and step.in_environment else [node.seen["receipts"]]
    return (
        sum(receipts.get(name, {}).get("digest") == wanted for receipts in users),
        bool(step.artifact and bundled_record(node, step.artifact)),
        node.fleet_holds.get(name, {}).get(wanted, 0),
    )


def _newer_default(name: str, kept: Step, current: Step) -> Finding:
    newer = f"is now {current.version}" if current.version != kept.version else "is now built in another way"
    remedy = f"To move to it, run site.yml once with -e gpufabric_rebuild={name}."
    return Finding("newer_default", "info", f"{name} stays at {kept.version}; the default {newer}", "", remedy)
