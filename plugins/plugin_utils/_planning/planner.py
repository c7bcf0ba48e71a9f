"""Facts, settings and pins in; for each node its pending components and its refusals out."""

from __future__ import annotations

import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ...module_utils._base.finding import Failure, Finding
from ...module_utils._base.problem import Problem
from .._components.registry import COMPONENTS
from .._config.settings import SettingError
from .._model.alike import Alike
from .._model.history import Inspection
from .._model.node import Node
from .._model.plan import NodePlan
from .._store.resolver import Resolver
from .bundle_making import keep_prerequisites, make_gatherer, prerequisites
from .bundle_use import require_items
from .decisions import decide, turn_down
from .environments import borrow_decisions, join_environments
from .preflight import preflight
from .remembered import as_applied
from .selection import is_own, select, select_for_environments
from .shared_env import elect_writers, share_environments
from .suppliers import assign_suppliers
from .targets import container_failure, node_of
from .twins import refuse_twins


def plan_fleet(
    inspections: Mapping[str, Inspection | Failure], applying: bool = True, resolver: Resolver | None = None
) -> dict[str, NodePlan]:
    """Without applying, the plan only says what holds: nothing is forced, and nothing runs.

    A named environment comes after its node.
    """
    resolver = resolver or Resolver()
    held: dict[str, Counter[str]] = defaultdict(Counter)
    plans = {name: _admit(name, inspection, applying, resolver, held) for name, inspection in inspections.items()}
    refuse_twins(plans)
    join_environments(plans)
    nodes = [plan.node for plan in plans.values() if plan.node]
    for node in (node for node in nodes if node.environments):
        select_for_environments(node)
    share_environments(node.environment for node in nodes)
    for name, component in COMPONENTS.items():
        targets = {
            node.name: node.targets[component.scope] for node in nodes if name in node.selected and is_own(node, name)
        }
        for node_name, result in component.survey(list(targets.values())).items() if targets else ():
            targets[node_name].surveyed[name] = result
    alike = Alike()
    for plan in plans.values():
        if plan.node:
            with _contained(plan):
                _plan_node(plan, plan.node, resolver, plans)
                _share_decisions(plan, alike)
    for plan in plans.values():
        if plan.node and plan.node.applying:
            with _contained(plan):
                _fit_to_bundle(plan, plan.node, resolver, plans)
    elect_writers(plans)
    assign_suppliers(plans, resolver)
    return plans


def bad_setting(error: Exception) -> Finding:
    remedy = "Change that setting in the inventory or after -e, and run again."
    return Finding("bad_setting", "error", "a setting cannot be used", str(error), remedy)


def internal_error(error: Exception) -> Finding:
    frames = reversed(traceback.extract_tb(error.__traceback__)[-8:])
    places = "\ncalled from ".join(f"{Path(one.filename).name}, line {one.lineno}, in {one.name}" for one in frames)
    summary = "gpufabric met a bug of its own, so it cannot tell the state of the node"
    evidence = f"{error!r:.300} in {places}"
    remedy = "Report this evidence to gpufabric's maintainers, with the snapshot that playbooks/snapshot.yml saves."
    return Finding("internal_error", "error", summary, evidence, remedy)


@contextmanager
def _contained(plan: NodePlan) -> Iterator[None]:
    """What goes wrong with one node must not stop the plan for the others."""
    try:
        yield
    except Exception as error:
        finding = bad_setting(error) if isinstance(error, SettingError) else internal_error(error)
        plan.node, plan.decisions, plan.findings = None, {}, [finding]


def _admit(
    name: str, inspection: Inspection | Failure, applying: bool, resolver: Resolver, held: dict[str, Counter[str]]
) -> NodePlan:
    if "finding" in inspection:
        return NodePlan(findings=[Finding.from_node(inspection["finding"])])
    plan = NodePlan()
    with _contained(plan):
        node = node_of(name, inspection, resolver, applying)
        if resolver.making or resolver.only_listing:
            make_gatherer(node)
        select(node)
        for component, receipt in node.environment.receipts.items():
            resolver.note_held(receipt["commits"])
            held[component][str(receipt["digest"])] += 1
        node.fleet_holds = held
        if failure := container_failure(inspection["observation"]):
            return NodePlan(findings=[failure])
        plan.node, plan.findings = node, preflight(node)
    return plan


def _plan_node(plan: NodePlan, node: Node, resolver: Resolver, plans: Mapping[str, NodePlan]) -> None:
    if node.host:
        if plans[node.host.name].node is None:
            plan.node, plan.findings = None, list(plans[node.host.name].findings)
            return
        borrow_decisions(plan, node, plans[node.host.name])
    for name in (name for name in node.selected if is_own(node, name)):
        component = COMPONENTS[name]
        target = node.targets[component.scope]
        decision = plan.decisions[name] = as_applied(component, target) or decide(component, target, plan, resolver)
        if step := decision.step:
            decision.target.steps[name] = node.environment.steps[name] = step
            decision.target.future_python = step.future_python or decision.target.future_python
    for component in COMPONENTS.values():
        plan.findings += component.review(node.environment)
    plan.decisions = {name: decision for name, decision in plan.decisions.items() if is_own(node, name)}


def _share_decisions(plan: NodePlan, alike: Alike) -> None:
    for name, decision in plan.decisions.items():
        if decision.step:
            alike.share_fields(name, decision.step)
            decision.digest, decision.needs = alike.shared(name, (decision.digest, decision.needs))


def _fit_to_bundle(plan: NodePlan, node: Node, resolver: Resolver, plans: Mapping[str, NodePlan]) -> None:
    if resolver.making:
        theirs = (name for one in node.environments for name in prerequisites(plans[one.name], one, resolver))
        keep_prerequisites(plan, node, resolver, set(theirs))
    for name in plan.with_state("pending"):
        target = plan.decisions[name].target
        try:
            require_items(name, target, node.steps[name], resolver)
        except Problem as problem:
            plan.decisions[name] = turn_down(name, target, problem, plan)
    plan.bundle_faults = [finding for finding in plan.findings if finding.id.startswith("bundle_")]
