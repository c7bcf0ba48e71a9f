"""One node's entry in the report: its last plan, its roles' failures and its probes, judged together."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from ...module_utils._base.finding import Finding, garbled, has_error
from ...module_utils._checks.peer_findings import judge_peers
from .._diagnosis.probe_findings import judge_logins, judge_verbs
from .._model.component import GARBLED, Conflict, Node
from .._planning.planner import Decision, NodePlan
from .._recipes.archs import build_archs

NO_TRAFFIC = "RDMA traffic between nodes (playbooks/fabric.yml tests it)"
UNMANAGED = "gpufabric has installed nothing here"
UNFINISHED = Finding("unfinished", "error", "the run did not finish", "", "Read the run's output, and run again.")
LOST = Finding("unreachable", "error", "the node was lost during the run", "", "Check the node, and run again.")


def judge_node(plan: NodePlan, records: Mapping[str, Any], mode: str) -> tuple[list[Finding], dict[str, Any]]:
    """mode is apply, check, verify or fabric; or early, for the report that stands until the run ends."""
    entry: dict[str, Any] = {"components": {}, "not_tested": [], "facts": None, "archs": None, "peer_access": None}
    entry.update(plan.entry)
    setbacks = {**records["orders"].get("deferred", {}), **records["failures"]}
    # Only a plan that is to run looks into the bundle, so its refusals come from the orders.
    refused = [Finding(**finding) for finding in records["orders"].get("refused", ())]
    findings = [*map(Finding.from_node, setbacks.values()), *plan.findings]
    findings += [finding for finding in refused if finding not in findings]
    if plan.node is not None:
        try:
            findings += _judge_components(plan, records, setbacks, mode, entry)
            if mode in ("verify", "fabric") and not plan.node.seen["receipts"] and not plan.node.named:
                findings = _as_found(findings, plan, entry)
            findings += [UNFINISHED] if mode == "early" else _judge_probes(plan.node, records["probed"], entry)
            findings += _judge_fabric(records.get("fabric"), entry)
            duties = records["orders"].get("duties", {})
            entry["builds"] = [name for name, orders in duties.items() if any(order["elected"] for order in orders)]
            entry.update(facts=plan.node.facts, archs=_archs(plan.node))
        except GARBLED as error:
            findings.append(garbled(error))
    return findings, entry


def _as_found(findings: list[Finding], plan: NodePlan, entry: dict[str, Any]) -> list[Finding]:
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


def _judge_components(
    plan: NodePlan, records: Mapping[str, Any], setbacks: Mapping[str, Any], mode: str, entry: dict[str, Any]
) -> list[Finding]:
    findings: list[Finding] = []
    explained = mode == "early" or setbacks or has_error(plan.findings) or not records["probed"]
    explained = explained or records["orders"].get("refused")
    for name, decision in plan.decisions.items():
        state, reason = decision.state, decision.reason
        if name in setbacks:
            state, reason = "deferred" if setbacks[name]["id"] == "deferred" else "failed", setbacks[name]["summary"]
        elif state == "current" and name in (*records["applied"], *records["orders"].get("steps", ())):
            state = "applied"
        elif state == "pending" and not explained:
            findings.append(_still_pending(name, decision, mode, plan))
        if state == "applied" and name in records["orders"].get("undoes", ()):
            findings.append(Finding("rollback_undone", "info", f"the rollback of {name} was undone"))
        version = decision.step.version if decision.step else None
        installed = plan.node.seen["receipts"].get(name, {}).get("version") if plan.node else None
        entry["components"][name] = {"state": state, "version": version, "installed": installed, "reason": reason}
        if decision.step and decision.step.why:
            entry["components"][name]["why"] = decision.step.why
        if decision.step and state in ("current", "applied"):
            entry["not_tested"] += decision.step.not_tested
    return findings


def _still_pending(name: str, decision: Decision, mode: str, plan: NodePlan) -> Finding:
    receipt = plan.node.seen["receipts"].get(name) if plan.node else None
    if mode == "apply":
        remedy = "Something else changes it during the run. Run again."
        return Finding("not_converged", "error", f"{name} is still not in place", decision.reason, remedy)
    if receipt and receipt["broken"] and mode != "check":
        return Finding("component_broken", "error", f"{name} is damaged", decision.reason, "Run site.yml to repair it.")
    if decision.undoes:
        summary = f"{name} was rolled back, and site.yml with these settings undoes that"
        return Finding("undoes_rollback", "warning", summary, decision.reason, "To stay, restore the old settings.")
    return Finding("component_pending", "warning", f"{name} needs to be set up", decision.reason, "Run site.yml.")


def _judge_probes(node: Node, probed: Mapping[str, Any], entry: dict[str, Any]) -> list[Finding]:
    if not probed:
        return [LOST]
    if probed.get("finding"):
        return [Finding.from_node(probed["finding"])]
    answer = probed["answer"]
    findings: list[Finding] = []
    if "peers" in answer:
        found, not_tested = judge_peers(answer["peers"])
        # The facts have named a lost GPU already, with its address.
        known = {"gpu_unreachable"} if node.facts["lost_gpus"] else set()
        findings += (Finding.from_node(finding) for finding in found if finding["id"] not in known)
        entry["not_tested"] += not_tested
        entry["peer_access"] = answer["peers"]
    else:
        entry["not_tested"].append("GPU peer access and IPC: no GPU was probed")
    ports = node.facts["rdma"]["ports"]
    if "verbs" in answer and entry["components"]["rdma"]["state"] in ("current", "applied"):
        findings += judge_verbs(answer["verbs"], ports, entry["not_tested"])
    if answer.get("logins") and entry["components"]["ssh_mesh"]["state"] in ("current", "applied"):
        findings += judge_logins(node, answer["logins"], entry["not_tested"])
        entry["mesh_logins"] = answer["logins"]
    entry["not_tested"].append(NO_TRAFFIC if ports else "RDMA: the node has no port")
    return findings


def _judge_fabric(fabric: Mapping[str, Any] | None, entry: dict[str, Any]) -> list[Finding]:
    if not fabric:
        return []
    entry["not_tested"] = [text for text in entry["not_tested"] if text != NO_TRAFFIC] + fabric["not_tested"]
    return [Finding.from_node(finding) for finding in fabric["findings"]]


def _archs(node: Node) -> list[str] | None:
    toolkit = node.facts["toolkit"]
    if toolkit and toolkit["kind"] == "cuda":
        with contextlib.suppress(Conflict):  # a component that compiles reports it
            return build_archs(node, (node.python or {}).get("torch"))
    return None
