"""What a real run would do. The report's own plan cannot tell: it forces nothing, and lets nothing wait."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._base.finding import has_error
from ...module_utils._checks.settle import unless_refused
from ...module_utils._observation.records import Outlook
from ...module_utils._operations.diagnose import settle
from ...module_utils._operations.outlook import Question
from .._components.criteria import waivers
from .._components.registry import COMPONENTS
from .._model.effects import Effects
from .._model.forecast import Forecast, HostPlan, Jobs, PlannedBuild, PlannedStep, build_key
from .._model.node import Node, Scope
from .._model.plan import Decision, NodePlan
from .._model.report import HostEntry
from .._model.step import Step
from .._recipes.builds import compiler_cache
from .footprint import footprint, question_for

_REBOOT = "reboot_required"


def forecast_fleet(plans: Mapping[str, NodePlan], staged: bool = False) -> dict[str, Forecast]:
    """plans are those to run. staged says that the run would be a rollout."""
    # A builder may have no use for what it builds, so the reason is that of a node that has.
    purposes = {
        step.artifact.name: (step.version, reason_for(decision))
        for plan in plans.values()
        for decision in map(plan.decisions.__getitem__, plan.runnable)
        if (step := decision.step) and step.artifact
    }
    return {name: _forecast(plan, plan.node, purposes, staged) for name, plan in plans.items() if plan.node}


def reason_for(decision: Decision) -> str:
    """Why it is pending, as an operator would want it said."""
    effects = decision.step.effects if decision.step else Effects()
    return effects.caution or effects.note or decision.reason


def _forecast(plan: NodePlan, node: Node, purposes: Mapping[str, tuple[str, str]], staged: bool) -> Forecast:
    refused, steps, questions = has_error(plan.findings), {}, {}
    findings, cleared = list(plan.findings), set()
    for name, decision in plan.decisions.items():
        if (step := decision.step) and decision.state in ("pending", "deferred") and not refused:
            questions[name] = _question(name, step, node)
            steps[name] = _step(step, decision, questions[name])
            findings += step.effects.brings
            cleared.update(step.effects.clears)
    builds: dict[str, list[PlannedBuild]] = {}
    for supply in (supply for supply in plan.supplies if supply.build):
        recipe, (version, reason) = supply.artifact.recipe, purposes[supply.artifact.name]
        own, packages = builds.setdefault(supply.component, []), []
        if node.settings["gpufabric_manage_system"]:
            cache = recipe["requires"] and compiler_cache(node.targets[COMPONENTS[supply.component].scope])
            packages = [*recipe["packages"], *(cache["packages"] if cache else ())]
        asked = question_for({"packages": packages}, Effects(), _in_container(supply.component, node))
        questions[build_key(supply.component, len(own))] = asked
        stored = bool(node.settings["gpufabric_store"]) and not supply.artifact.fresh
        compiles = bool(recipe["commands"])
        own.append(
            PlannedBuild(version=version, reason=reason, compiles=compiles, unless_stored=stored, packages=packages)
        )
    standing = (finding for finding in findings if finding.id not in cleared)
    expected = HostPlan(
        refused=refused,
        jobs=_jobs(plan, node, staged),
        steps=steps,
        builds=builds,
        reboot="no",
        new_findings=settle(standing, unless_refused(waivers(node.settings), plan.findings))["findings"],
        cleared_findings=sorted(cleared),
    )
    may_reboot = node.settings["gpufabric_allow_reboot"] and not node.settings["gpufabric_sliced"]
    return {"plan": expected, "questions": questions, "may_reboot": may_reboot}


def _in_container(name: str, node: Node) -> bool:
    return COMPONENTS[name].scope is Scope.ENVIRONMENT and "container" in node.facts


def _question(name: str, step: Step, node: Node) -> Question:
    return question_for(step.evidence, step.effects, _in_container(name, node))


def _step(step: Step, decision: Decision, question: Question) -> PlannedStep:
    return {
        "version": step.version,
        "reason": reason_for(decision),
        "disturbs_jobs": not step.safe_while_busy,
        "actions": step.effects.actions,
        **footprint(question, None, step.effects.ports),
    }


def _jobs(plan: NodePlan, node: Node, staged: bool) -> Jobs:
    if staged and node.settings["gpufabric_drain_command"]:
        return "drain"
    if plan.with_state("deferred"):
        return "wait"
    return "idle" if node.facts["busy"]["state"] is False else "disturb"


def host_plan(forecast: Forecast, outlooks: Mapping[str, Outlook], today: HostEntry) -> HostPlan:
    """The forecast, less what the node has already."""
    plan, questions = forecast["plan"], forecast["questions"]
    installed = {name: entry.get("installed") for name, entry in today["components"].items()}
    steps: dict[str, PlannedStep] = {}
    for name, step in plan["steps"].items():
        lacks = footprint(questions[name], outlooks.get(name), step["ports"])
        if not lacks["services"] and installed.get(name) == step["version"]:
            lacks["ports"] = []  # it listens there already
        steps[name] = {**step, **lacks}
    builds = {
        name: [_build(build, build_key(name, place), forecast, outlooks) for place, build in enumerate(own)]
        for name, own in plan["builds"].items()
    }
    present = [*today["findings"], *(today.get("hidden") or ())]
    known = {(finding["id"], finding["summary"]) for finding in present}
    new = [finding for finding in plan["new_findings"] if (finding["id"], finding["summary"]) not in known]
    ids = {finding["id"] for finding in today["findings"]}
    reboots = any(finding["id"] == _REBOOT for finding in plan["new_findings"]) and not plan["refused"]
    return {
        **plan,
        "steps": steps,
        "builds": builds,
        "reboot": "no" if not reboots else "automatic" if forecast["may_reboot"] else "needed",
        "new_findings": [finding for finding in new if not (finding["id"] == _REBOOT and forecast["may_reboot"])],
        "cleared_findings": [name for name in plan["cleared_findings"] if name in ids],
    }


def _build(build: PlannedBuild, key: str, forecast: Forecast, outlooks: Mapping[str, Outlook]) -> PlannedBuild:
    return {**build, "packages": footprint(forecast["questions"][key], outlooks.get(key), [])["packages"]}
