"""One node's entry in the report: its last plan, its roles' failures and its probes, judged together."""

from __future__ import annotations

import contextlib
from datetime import datetime, timezone
from typing import cast

from ...module_utils._base.finding import Failure, Finding, FindingRecord, has_error
from ...module_utils._checks.peer_findings import judge_peers
from ...module_utils._checks.preflight import without_lost_gpus
from ...module_utils._checks.software import damaged
from ...module_utils._observation.records import Loaded, Probes
from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENTS, words
from .._model.history import History
from .._model.node import Node, Target
from .._model.plan import Decision, NodePlan
from .._model.proof import RDMA
from .._model.refusals import Conflict
from .._model.report import ComponentState, EntryParts, HostDetails
from .._planning.environment_settings import ONLY
from .._recipes.archs import build_archs
from .forecast import reason_for
from .proofs import judge_proofs

NO_TRAFFIC = "RDMA traffic between nodes (playbooks/fabric.yml tests it)"
UNMANAGED = "gpufabric has installed nothing here"
UNFINISHED = Finding("unfinished", "error", "the run did not finish", "", "Read the run's output, and run again.")
LOST = Finding("unreachable", "error", "the node was lost during the run", "", "Check the node, and run again.")


def judge_node(plan: NodePlan, history: History, mode: str) -> tuple[list[Finding], HostDetails]:
    """mode is the run's; or early, for the report that stands until the run ends."""
    entry: HostDetails = {"components": {}, "not_tested": [], "facts": None, "archs": None, "peer_access": None}
    _add(entry, plan.entry)
    findings = [*map(Finding.from_node, _unfinished(history).values()), *plan.findings]
    # The report's own plan is not one to run, so it does not look into the bundle.
    bundle_faults = (Finding(**record) for record in history.instructions["bundle_faults"])
    findings += [finding for finding in bundle_faults if finding not in findings]
    if node := plan.node:
        findings += judge_proofs(node, history.tested, entry)
        if logbook := node.environment.observation.get("logbook"):
            entry["not_tested"] += logbook["unread"]
        if node.settings[ONLY] and not node.host:
            unseen = node.settings[ENVIRONMENTS].keys() - set(words(node.settings[ONLY]))
            entry["not_tested"] += [f"the environment {name}: this run leaves it out" for name in sorted(unseen)]
        findings += _judge_components(plan, history, mode, entry)
        if mode in ("verify", "fabric") and not node.environment.receipts and not node.named:
            findings = _as_found(findings, plan, entry)
        findings += [UNFINISHED] if mode == "early" else _judge_probes(plan, node, history.probes, entry)
        if _is_proven(RDMA, entry) or (history.tested and RDMA in history.tested["tests"]):
            entry["not_tested"] = [text for text in entry["not_tested"] if text != NO_TRAFFIC]
        supplies = history.instructions["supplies"]
        entry["builds"] = [name for name, tasks in supplies.items() if any(task["elected"] for task in tasks)]
        entry["facts"], entry["archs"] = node.facts, _archs(node.environment)
    return findings, entry


def _is_proven(test: str, entry: HostDetails) -> bool:
    return any(proven["test"] == test and proven["ok"] for proven in entry.get("proven", ()))


def _add(entry: HostDetails, parts: EntryParts) -> None:
    entry.update(cast(HostDetails, parts))


def _unfinished(history: History) -> dict[str, FindingRecord]:
    """Work that had to wait, or has failed."""
    return {**history.instructions["deferred"], **history.failures}


def _as_found(findings: list[Finding], plan: NodePlan, entry: HostDetails) -> list[Finding]:
    """On a node that someone else set up, what gpufabric would or would not install is no fault."""
    entry["components"] = {
        name: {**component, "state": "left_out", "reason": UNMANAGED} for name, component in entry["components"].items()
    }
    conflicts = {decision.conflict for decision in plan.decisions.values()}
    return [
        finding._replace(severity="info") if finding in conflicts else finding
        for finding in findings
        if finding.id != "component_pending"
    ]


def _judge_components(plan: NodePlan, history: History, mode: str, entry: HostDetails) -> list[Finding]:
    findings: list[Finding] = []
    instructions, unfinished = history.instructions, _unfinished(history)
    stopped = bool(unfinished or instructions["bundle_faults"]) or has_error(plan.findings)
    explained = mode == "early" or stopped or not history.probes
    for name, decision in plan.decisions.items():
        state: ComponentState = decision.state
        reason, step, receipt = decision.reason, decision.step, decision.target.receipts.get(name)
        if name in unfinished:
            state = "deferred" if unfinished[name]["id"] == "deferred" else "failed"
            reason = unfinished[name]["summary"]
        elif state == "current" and name in (*history.applied, *instructions["steps"]):
            state = "applied"
        elif state == "pending" and not explained:
            findings.append(_still_pending(name, decision, mode))
        if state == "applied" and name in instructions["rollbacks_undone"]:
            findings.append(Finding("rollback_undone", "info", f"the rollback of {name} was undone"))
        version, installed = step.version if step else None, receipt["version"] if receipt else None
        entry["components"][name] = {"state": state, "version": version, "installed": installed, "reason": reason}
        if step and step.why:
            entry["components"][name]["why"] = step.why
        if step and state in ("current", "applied"):
            entry["not_tested"] += [step.unproven] if step.unproven and not _is_proven(name, entry) else []
            entry["not_tested"] += step.not_tested
    return findings


def _still_pending(name: str, decision: Decision, mode: str) -> Finding:
    receipt = decision.target.receipts.get(name)
    if mode == "apply":
        remedy = "Something else changes it during the run. Run again."
        return Finding("not_converged", "error", f"{name} is still not in place", decision.reason, remedy)
    if receipt and receipt["broken"] and mode != "check":
        return damaged(name, decision.reason)
    if decision.undoes_rollback:
        summary = f"{name} was rolled back, and site.yml with these settings undoes that"
        return Finding("undoes_rollback", "warning", summary, decision.reason, "To stay, restore the old settings.")
    if decision.step and (caution := decision.step.effects.caution):
        remedy = f"Repair that first. If it is meant, run site.yml to fit {name} to it."
        return Finding("component_pending", "warning", caution, decision.reason, remedy)
    return Finding("component_pending", "warning", f"{name} needs to be set up", reason_for(decision), "Run site.yml.")


def _judge_probes(plan: NodePlan, node: Node, probes: Probes | Failure | None, entry: HostDetails) -> list[Finding]:
    if not probes:
        return [LOST]
    if "finding" in probes:
        return [Finding.from_node(probes["finding"])]
    findings: list[Finding] = []
    if "peers" in probes:
        found, not_tested = judge_peers(probes["peers"])
        findings += without_lost_gpus(map(Finding.from_node, found), node.facts)
        entry["not_tested"] += not_tested
        entry["peer_access"] = probes["peers"]
    else:
        entry["not_tested"].append("GPU peer access and IPC: no GPU was probed")
    if "loaded" in probes:
        _note_loaded(probes["loaded"], entry)
    for name, decision in plan.decisions.items():
        if name in probes["components"] and entry["components"][name]["state"] in ("current", "applied"):
            judgement = COMPONENTS[name].judge(decision.target, probes["components"][name])
            findings += judgement.findings
            entry["not_tested"] += judgement.not_tested
            _add(entry, judgement.for_report)
    entry["not_tested"].append(NO_TRAFFIC if node.facts["rdma"]["ports"] else "RDMA: the node has no port")
    return findings


def _note_loaded(loaded: Loaded, entry: HostDetails) -> None:
    """The checks give its findings."""
    entry["loaded"] = {
        "ok": not (loaded["errors"] or loaded["shadowed"] or loaded["unknown"]),
        "user": loaded["user"],
        "time": datetime.fromtimestamp(min(abs(loaded["time"]), 1 << 33), timezone.utc).isoformat(timespec="seconds"),
        "modules": loaded["modules"],
        "libraries": loaded["libraries"],
    }
    why = "it needs an idle GPU, so only its extension was loaded"
    entry["not_tested"] += [f"import {name}: {why}" for name in loaded["not_imported"]]


def _archs(target: Target) -> list[str] | None:
    if (toolkit := target.facts["toolkit"]) and toolkit["kind"] == "cuda":
        with contextlib.suppress(Conflict):  # a component that compiles reports it
            torch = target.python["torch"] if target.python else None
            return build_archs(target, torch, for_environment=bool(torch))
    return None
