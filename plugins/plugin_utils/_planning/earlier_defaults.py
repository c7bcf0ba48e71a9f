"""A newer gpufabric recompiles nothing unasked: a node stays with what an earlier release chose, while that works."""

from __future__ import annotations

import contextlib

from ...module_utils._base.finding import Finding
from ...module_utils._base.problem import Problem
from .._model.component import Component
from .._model.node import Target
from .._model.refusals import Conflict, NotUsable
from .._model.step import Step
from .._store.resolver import Resolver
from .bundle_use import bundled_record


def choose_step(component: Component, target: Target, resolver: Resolver) -> Step:
    """Today's plan, unless the node, its bundle or the nodes like it have an earlier one."""
    if target.rebuilds(component.name):
        return component.plan(target)
    try:
        current = component.plan(target)
    except (Conflict, NotUsable, Problem):
        held = [step for step in _earlier(component, target) if any(_support(component, target, step, resolver))]
        if not held:
            raise
        return max(held, key=lambda step: _support(component, target, step, resolver))
    held_digests = target.node.fleet_holds.get(component.name, ())
    wanted = component.digest(current) if held_digests else ""
    others = any(held != wanted for held in held_digests)  # any(), since the mesh has one for each node
    if not others and not target.settings["gpufabric_bundle"]:
        return current
    chosen = max([current, *_earlier(component, target)], key=lambda step: _support(component, target, step, resolver))
    if chosen is not current:
        chosen.findings.append(_newer_default(component.name, chosen, current))
    return chosen


def _earlier(component: Component, target: Target) -> list[Step]:
    steps: list[Step] = []
    with contextlib.suppress(Conflict, NotUsable, Problem):  # it is wrong for this node
        steps.extend(component.earlier_plans(target))
    return steps


def _support(component: Component, target: Target, step: Step, resolver: Resolver) -> tuple[int, bool, int]:
    """Who has this very step, the weightiest first. Only like nodes can: the digest covers the build's platform."""
    name, wanted = component.name, component.digest(step)
    users = target.sharing.receipts if target.sharing and step.in_environment else [target.receipts]
    return (
        sum(name in receipts and receipts[name]["digest"] == wanted for receipts in users),
        bool(step.artifact and bundled_record(target, step.artifact, resolver)),
        target.node.fleet_holds.get(name, {}).get(wanted, 0),
    )


def _newer_default(name: str, kept: Step, current: Step) -> Finding:
    newer = f"is now {current.version}" if current.version != kept.version else "is now built in another way"
    remedy = f"To move to it, run site.yml once with -e gpufabric_rebuild={name}."
    return Finding("newer_default", "info", f"{name} stays at {kept.version}; the default {newer}", "", remedy)
