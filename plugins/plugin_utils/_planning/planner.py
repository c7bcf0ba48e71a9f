"""Facts, settings and pins in; for each node its pending components and its refusals out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._base.finding import Finding, garbled, has_error
from ...module_utils._base.problem import Problem
from ...module_utils._runtime.context import deferral
from .._components.gpudirect.component import ibgda_findings
from .._components.registry import COMPONENTS, select
from .._config.settings import SettingError
from .._model.component import GARBLED, Artifact, Component, Conflict, Node, NotUsable, Provided, Step
from .._recipes.compilers import require_compiler
from .._store.resolver import Resolver
from .bundle_making import as_gatherer, keep_prerequisites
from .bundle_use import bundled_record, require_items
from .earlier_defaults import choose_step
from .preflight import preflight
from .shared_env import share_environments, vet_sharing
from .suppliers import Duty, assign_suppliers
from .targets import enter_container, view_for

UNDOES = "this undoes the rollback"


@dataclass
class Decision:
    state: str  # current, pending, deferred, left_out or refused
    reason: str = ""
    step: Step | None = None
    digest: str = ""
    needs: list[str] = field(default_factory=list)
    waiting: dict[str, str] | None = None  # the finding, when deferred
    conflict: Finding | None = None  # the finding, when left out for one
    undoes: bool = False  # the node was rolled back from this very version
    writer: bool = True  # false where another node writes the shared environment


@dataclass
class NodePlan:
    node: Node | None = None  # None when the node could not be read
    decisions: dict[str, Decision] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    duties: list[Duty] = field(default_factory=list)
    entry: dict[str, Any] = field(default_factory=dict)  # for the report, from a rollback or an uninstall

    def with_state(self, state: str) -> list[str]:
        return [name for name, decision in self.decisions.items() if decision.state == state]

    @property
    def runnable(self) -> list[str]:
        """A node with any refusal is not changed at all."""
        return self.with_state("pending") if self.node and self.node.applying and not has_error(self.findings) else []


def plan_fleet(
    observations: Mapping[str, Mapping[str, Any]], applying: bool = True, resolver: Resolver | None = None
) -> dict[str, NodePlan]:
    """Without applying, the plan only says what holds: nothing is forced, and nothing runs."""
    resolver = resolver or Resolver()
    held: dict[str, Counter[str]] = defaultdict(Counter)
    plans = {name: _admit(name, observation, applying, resolver, held) for name, observation in observations.items()}
    share_environments(plan.node for plan in plans.values() if plan.node)
    for component in COMPONENTS.values():
        if users := [plan.node for plan in plans.values() if plan.node and component.name in plan.node.selected]:
            component.survey(users)
    for plan in plans.values():
        if node := plan.node:
            with _contained(plan):
                for name in node.selected:
                    plan.decisions[name] = _decide(COMPONENTS[name], node, plan, name in node.named)
                plan.findings += ibgda_findings(node)
                if resolver.making and applying:
                    keep_prerequisites(plan, node)
                _check_bundle(plan, node)
    _elect_writers(plans)
    assign_suppliers(plans)
    return plans


def bad_setting(error: Exception) -> Finding:
    return Finding("bad_setting", "error", "a setting cannot be used", str(error), "Correct it and run again.")


@contextmanager
def _contained(plan: NodePlan) -> Iterator[None]:
    """One node's bad setting or garbled answer must not stop the plan for the others."""
    try:
        yield
        plan.findings = [Finding(*map(str, finding)) for finding in plan.findings]  # facts of any type are evidence
    except GARBLED as error:
        finding = bad_setting(error) if isinstance(error, SettingError) else garbled(error)
        plan.node, plan.decisions, plan.findings = None, {}, [finding]


def _admit(
    name: str, observation: Mapping[str, Any], applying: bool, resolver: Resolver, held: dict[str, Counter[str]]
) -> NodePlan:
    """Everything of a node's answer that the fleet-wide steps use is read here first."""
    if observation.get("finding"):
        return NodePlan(findings=[Finding.from_node(observation["finding"])])
    plan = NodePlan()
    with _contained(plan):
        node = Node(name, observation["settings"], observation["seen"], resolver, applying, observation.get("builder"))
        node.artifacts = [str(artifact) for artifact in node.seen["artifacts"]]
        node.busy = node.facts["busy"]["state"] is not False and not node.settings["gpufabric_allow_busy"]
        enter_container(node)
        if resolver.making or resolver.only_listing:
            as_gatherer(node)
        vet_sharing(node)
        select(node)
        for component, receipt in node.seen["receipts"].items():
            resolver.note_held(receipt["commits"])
            held[component][str(receipt["digest"])] += 1
        node.fleet_holds = held
        if finding := (node.seen.get("container") or {}).get("finding"):
            return NodePlan(findings=[Finding.from_node(finding)])
        plan.node, plan.findings = node, preflight(node)
    return plan


def _decide(component: Component, node: Node, plan: NodePlan, named: bool) -> Decision:
    needs = component.needs(node)
    try:
        _require(component, needs, node, plan)
        view = view_for(component.name, node)
        step = choose_step(component, view)
        if step.artifact and not _is_built(component, view, step, step.artifact):
            require_compiler(view, step.artifact)
        node.steps[component.name] = step
    except Provided as provided:
        return Decision("left_out", str(provided))
    except (NotUsable, Conflict, Problem) as error:
        return _turn_down(component.name, error, plan, named)
    plan.findings += step.findings
    wanted, needs = component.digest(step), needs + step.needs
    reason = _why_pending(node, component.name, step, wanted)
    decision = Decision("pending" if reason else "current", reason, step, wanted, needs)
    receipt = node.seen["receipts"].get(component.name, {})
    if reason and receipt.get("undone", {}).get("digest") == wanted != receipt["digest"]:
        decision.undoes, decision.reason = True, f"{UNDOES} from {step.version} to {receipt['version']}"
    if reason and node.applying and (obstacles := _obstacles(node, step, needs, plan)):
        forced = reason == "forced"  # nothing is known to be amiss, so nothing waits
        decision.state, decision.waiting = (
            "current" if forced else "deferred",
            deferral(component.name, obstacles).finding.record(),
        )
    return decision


def _is_built(component: Component, node: Node, step: Step, artifact: Artifact) -> bool:
    """Or may be: the plan does not see into the store."""
    held = component.digest(step) in node.fleet_holds.get(component.name, ()) or artifact.name in node.artifacts
    return not artifact.fresh and bool(held or node.settings["gpufabric_store"] or bundled_record(node, artifact))


def _check_bundle(plan: NodePlan, node: Node) -> None:
    for name in plan.with_state("pending") if node.applying else ():
        try:
            require_items(name, view_for(name, node), node.steps[name])
        except Problem as problem:
            plan.decisions[name] = _turn_down(name, problem, plan, named=True)


def _require(component: Component, needs: list[str], node: Node, plan: NodePlan) -> None:
    if component.changes_system and not node.settings["gpufabric_manage_system"]:
        raise NotUsable("it changes the system, and gpufabric_manage_system is false")
    component.applies(view_for(component.name, node))
    for need in needs:
        if need not in node.selected:
            raise NotUsable(f"it needs {need}, which gpufabric_skip takes out")
        if need not in node.steps:
            raise NotUsable(f"it needs {need}, and for that {plan.decisions[need].reason}")


def _turn_down(name: str, error: NotUsable | Conflict | Problem, plan: NodePlan, named: bool) -> Decision:
    refused = named or isinstance(error, Problem)
    if isinstance(error, NotUsable):
        remedy = error.remedy or "Take it out of gpufabric_components for this node."
        finding = Finding("component_refused", "error", str(error), "", remedy)
    else:
        finding = error.finding
    decision = Decision("refused" if refused else "left_out", str(error))
    if refused:
        plan.findings.append(finding._replace(summary=f"{name} is refused: {error}", severity="error"))
    elif isinstance(error, Conflict):
        decision.conflict = finding._replace(summary=f"{name} is left out: {error}", severity="warning")
        plan.findings.append(decision.conflict)
    return decision


def _why_pending(node: Node, name: str, step: Step, wanted: str) -> str:
    receipt = node.seen["receipts"].get(name)
    if receipt is None:
        return "not installed"
    if receipt["broken"] or step.drift:
        return str(receipt["broken"] or step.drift)
    if receipt["digest"] != wanted:
        return f"{receipt['version']} is installed" if receipt["version"] != step.version else "its inputs changed"
    if node.applying and step.artifact and step.artifact.fresh:
        return "named in gpufabric_rebuild"
    return "forced" if node.applying and node.settings["gpufabric_force"] else ""


def _obstacles(node: Node, step: Step, needs: list[str], plan: NodePlan) -> list[str]:
    obstacles = [f"it needs {need}" for need in needs if plan.decisions[need].state == "deferred"]
    if not step.gentle and node.busy:
        obstacles = [str(reason) for reason in node.facts["busy"]["reasons"]] or ["it may be busy"]
    elif not step.gentle and step.in_environment and node.sharing:
        obstacles += node.sharing.obstacles
    return obstacles


def _elect_writers(plans: Mapping[str, NodePlan]) -> None:
    users = defaultdict(list)
    for plan in plans.values():
        for name, step in plan.node.steps.items() if plan.node else ():
            if plan.node and plan.node.sharing and step.in_environment:
                users[plan.node.sharing.identity, name].append((plan, step))
    for (identity, name), group in users.items():
        if len({step.artifact and step.artifact.name for plan, step in group}) > 1:
            summary = f"the nodes that share {identity} need different builds of {name}"
            remedy = "Give them the same OS, toolkit and settings, or an environment each."
            for plan, _step in group:
                plan.findings.append(Finding("shared_environment_conflict", "error", summary, "", remedy))
        for plan in [plan for plan, step in group if name in plan.runnable][1:]:
            plan.decisions[name].writer = False
