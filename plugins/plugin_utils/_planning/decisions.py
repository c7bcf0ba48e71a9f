"""Whether one component is in place on its target, is to be set up, must wait, or is turned down."""

from __future__ import annotations

from ...module_utils._base.finding import Finding
from ...module_utils._base.problem import Problem
from ...module_utils._observation.records import ReceiptState
from ...module_utils._runtime.context import deferral
from .._model.component import Component
from .._model.node import Target
from .._model.plan import Decision, NodePlan
from .._model.refusals import Conflict, NotUsable, Provided
from .._model.step import Artifact, Step
from .._recipes.builds import require_plain_paths
from .._recipes.compilers import require_compiler
from .._store.resolver import Resolver
from .bundle_use import bundled_record
from .changed_inputs import described_inputs, what_changed
from .earlier_defaults import choose_step
from .shared_env import can_switch_alone, is_staged, refuse_rollout


def decide(component: Component, target: Target, plan: NodePlan, resolver: Resolver) -> Decision:
    """What it finds goes to plan.findings."""
    needs = component.needs(target)
    try:
        _require(component, needs, target, plan)
        step = choose_step(component, target, resolver)
        wanted = component.digest(step)
        staged = is_staged(component, target, step)
        if step.artifact and not staged and not _is_built(wanted, component.name, target, step.artifact, resolver):
            require_plain_paths(target, step.artifact)
            require_compiler(target, step.artifact)
    except Provided as provided:
        return Decision(target, "left_out", str(provided))
    except (NotUsable, Conflict, Problem) as error:
        return turn_down(component.name, target, error, plan)
    plan.findings += step.findings
    decision = Decision(target, "current", "", step, wanted, needs + step.needs, staged=staged)
    _compare(decision, step, target.receipts.get(component.name))
    if can_switch_alone(component, target, step):
        decision.alone = bool(target.sharing and target.sharing.others_at_work)
    elif decision.state == "pending" and step.in_environment and not step.safe_while_busy and not decision.forced:
        try:
            refuse_rollout(component.name, target)
        except Problem as problem:
            return turn_down(component.name, target, problem, plan)
    if decision.state == "pending" and target.node.applying and (obstacles := _obstacles(decision, step, plan)):
        # With force alone nothing is known to be amiss, so nothing waits.
        decision.state = "current" if decision.forced else "deferred"
        decision.deferral = deferral(component.name, obstacles).finding
        if not target.node.busy and target.sharing and set(obstacles) & set(target.sharing.obstacles):
            summary = f"the node is idle, and {component.name} waits for the others that share its environment"
            decision.deferral = decision.deferral._replace(summary=summary)
    return decision


def turn_down(name: str, target: Target, error: NotUsable | Conflict | Problem, plan: NodePlan) -> Decision:
    refused = name in target.node.named or isinstance(error, Problem)
    if isinstance(error, NotUsable):
        remedy = error.remedy or "Take it out of gpufabric_components for this node."
        finding = Finding("component_refused", "error", str(error), "", remedy)
    else:
        finding = error.finding
    decision = Decision(target, "refused" if refused else "left_out", str(error))
    if refused:
        plan.findings.append(finding._replace(summary=f"{name} is refused: {error}", severity="error"))
    elif isinstance(error, Conflict):
        decision.conflict = finding._replace(summary=f"{name} is left out: {error}", severity="warning")
        plan.findings.append(decision.conflict)
    return decision


def _require(component: Component, needs: list[str], target: Target, plan: NodePlan) -> None:
    if component.changes_system and not target.settings["gpufabric_manage_system"]:
        raise NotUsable("it changes the system, and gpufabric_manage_system is false")
    component.applies(target)
    for need in needs:
        if need not in target.node.selected:
            raise NotUsable(f"it needs {need}, which gpufabric_skip takes out")
        if need not in target.node.steps:
            raise NotUsable(f"it needs {need}, and for that {plan.decisions[need].reason}")


def _is_built(wanted: str, name: str, target: Target, artifact: Artifact, resolver: Resolver) -> bool:
    """Or may be: the plan does not see into the store."""
    held = wanted in target.node.fleet_holds.get(name, ()) or artifact.name in target.node.artifacts
    return not artifact.fresh and bool(
        held or target.settings["gpufabric_store"] or bundled_record(target, artifact, resolver)
    )


def _compare(decision: Decision, step: Step, receipt: ReceiptState | None) -> None:
    target = decision.target
    reason = _difference(step, decision.digest, receipt)
    if not reason and target.node.applying:
        if step.artifact and step.artifact.fresh:
            reason = "named in gpufabric_rebuild"
        elif target.settings["gpufabric_force"]:
            reason, decision.forced = "forced", True
    if reason:
        decision.state, decision.reason = "pending", reason
    if receipt and "undone" in receipt and receipt["undone"]["digest"] == decision.digest != receipt["digest"]:
        decision.undoes_rollback = True
        decision.reason = f"this undoes the rollback from {step.version} to {receipt['version']}"


def _difference(step: Step, wanted: str, receipt: ReceiptState | None) -> str:
    if receipt is None:
        return "not installed"
    if fault := receipt["broken"] or step.drift:
        return fault
    if receipt["digest"] == wanted:
        return ""
    if receipt["version"] != step.version:
        return f"{receipt['version']} is installed"
    return what_changed(receipt.get("inputs"), described_inputs(step))


def _obstacles(decision: Decision, step: Step, plan: NodePlan) -> list[str]:
    target = decision.target
    obstacles = [f"it needs {need}" for need in decision.needs if plan.decisions[need].state == "deferred"]
    if not step.safe_while_busy and target.node.busy:
        obstacles = list(target.facts["busy"]["reasons"]) or ["it may be busy"]
    elif not step.safe_while_busy and step.in_environment and target.sharing and not decision.alone:
        obstacles += target.sharing.obstacles
    return obstacles
