"""The proofs in a report: this run's, and those that the nodes have kept."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._base.finding import Finding
from .._model.history import Inspection
from .._model.node import Node, Scope
from .._model.proof import RDMA, KeptProof, Tested, key_of
from .._model.report import DEFAULT_ENVIRONMENT, HostDetails, Proof, Proven, Report
from .._operations.prove.campaign import Campaign
from .._operations.prove.kept import changed_since, coverage, kept_proofs
from .._store.state import State

NO_RANKS = "collectives with real ranks (playbooks/prove.yml runs them)"


def judge_proofs(node: Node, tested: Tested | None, entry: HostDetails) -> list[Finding]:
    """Fills in what is proven. A failure stands until the same test passes."""
    host = node.targets[Scope.HOST]
    inspection = Inspection(settings=host.settings, observation=host.observation, builder=None)
    fresh = tested["proofs"] if tested else {}
    kept = {key: proof for key, proof in kept_proofs(inspection).items() if key not in fresh}
    now = coverage(inspection) if kept else {}
    findings = [Finding.from_node(finding) for finding in tested["findings"]] if tested else []
    holding = list(fresh.values())
    for key, proof in kept.items():
        changes = changed_since(proof, now)
        findings += _of_an_earlier_run(proof, changes)
        if changes:
            entry["not_tested"].append(f"{key[:100]}: {' and '.join(changes)} changed after its last test")
        else:
            holding.append(proof)
    # What fails alone is no longer proven among others.
    broken = {(proof["test"], proof["variant"]) for proof in holding if not proof["ok"] and not proof["across_nodes"]}
    entry["proven"] = [_proven(one) for one in holding if not (one["ok"] and (one["test"], one["variant"]) in broken)]
    entry["not_tested"] += tested["not_tested"] if tested else []
    has_torch = node.facts["python"] and node.facts["python"]["torch"]
    if has_torch and not any(
        name != RDMA for name in (*(tested["tests"] if tested else ()), *(p["test"] for p in holding))
    ):
        entry["not_tested"].append(NO_RANKS)
    return findings


def _of_an_earlier_run(proof: KeptProof, changes: list[str]) -> Iterator[Finding]:
    """After a change, which may have been the repair, an error only warns and the rest is forgotten."""
    for finding in map(Finding.from_node, proof["findings"]):
        evidence = f"{finding.evidence}\nthat was at {proof['time']}"
        if not changes:
            yield finding._replace(evidence=evidence)
        elif finding.severity == "error":
            yield finding._replace(severity="warning", evidence=f"{evidence}, before {' and '.join(changes)} changed")


def _proven(proof: KeptProof) -> Proven:
    return Proven(
        test=proof["test"],
        variant=proof["variant"],
        across_nodes=proof["across_nodes"],
        ok=proof["ok"],
        transport=proof["transport"],
        metrics=proof["metrics"],
        time=proof["time"],
    )


def all_proofs(report: Report, states: Iterable[State]) -> list[Proof]:
    """The groups of this run, and then what each node has kept of tests that did not run again."""
    proofs = [proof for state in states for proof in Campaign(state.folder).progress["proofs"]]
    times = {proof["time"] for proof in proofs}
    for name, host in report["hosts"].items():
        for kept in (proven for proven in host.get("proven", ()) if proven["time"] not in times):
            proofs.append(
                Proof(
                    test=kept["test"],
                    variant=kept["variant"],
                    environment=None if kept["test"] == RDMA else kept.get("environment", DEFAULT_ENVIRONMENT),
                    hosts=[name],
                    ok=kept["ok"],
                    transport=kept["transport"],
                    metrics=kept["metrics"],
                    error=None if kept["ok"] else f"{key_of(kept)} did not pass; see the node's findings",
                    stage="kept",
                    time=kept["time"],
                )
            )
    return proofs
