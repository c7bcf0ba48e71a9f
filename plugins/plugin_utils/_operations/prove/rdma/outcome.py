"""What a finished fabric test says of each node, and of the fleet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from .....module_utils._base.finding import FindingRecord
from .....module_utils._operations.catalogue import CATALOGUE
from ...._model.proof import RDMA, NodeResult, Verdict
from ...._model.report import End, FabricSection, Proof, Transfer, port_at
from ..blame import CLIENT, OTHER, SERVER, Blame
from .trial import Trial


def fleet_record(trial: Trial) -> FabricSection:
    figures = [result["gbps"] for result in trial.results if result["gbps"] and not result["retest"]]
    return {
        "rounds": trial.rounds,
        "median_gbps": round(median(figures), 2) if figures else None,
        "pairs": trial.results,
    }


def proofs(trial: Trial, time: str) -> list[Proof]:
    """One for each pair and round, over all of its rails."""
    pairs = defaultdict(list)
    for result in trial.results:
        pairs[result["round"], result[CLIENT], result[SERVER]].append(result)
    return [
        Proof(
            test=RDMA,
            variant=None,
            environment=None,
            hosts=[client, server],
            ok=all(result["ok"] for result in results),
            transport=_transport(results),
            metrics=_slowest(results),
            error=next((_evidence(trial, client, result) for result in results if not result["ok"]), None),
            stage="retest" if results[0]["retest"] else "pair",
            round=number,
            time=time,
        )
        for (number, client, server), results in pairs.items()
    ]


def to_keep(trial: Trial, records: dict[str, NodeResult], time: str) -> dict[str, tuple[NodeResult, list[Verdict]]]:
    """As prove.yml tells it, where a node fails only for a fault of its own."""
    passed = defaultdict(list)
    for result in (result for result in trial.results if result["ok"]):
        for end in OTHER:
            passed[result[end]].append(result)
    kept: dict[str, tuple[NodeResult, list[Verdict]]] = {}
    for host, record in records.items():
        findings = [_unless_shared(finding) for finding in record["findings"]]
        verdict = Verdict(
            test=RDMA,
            variant=None,
            across_nodes=True,
            ok=not findings,
            transport=_transport(passed[host]),
            metrics=_slowest(passed[host]),
            time=time,
            findings=findings,
        )
        kept[host] = {**record, "findings": findings}, [verdict] if findings or passed[host] else []
    return kept


def _unless_shared(finding: FindingRecord) -> FindingRecord:
    if finding["id"] in ("fabric_undecided", "fabric_path_bad") and finding["severity"] == "error":
        return CATALOGUE["proof_undecided"].finding(finding["evidence"], summary=finding["summary"]).record()
    return finding


def _transport(results: list[Transfer]) -> str | None:
    memories = sorted({"GPU" if result["memory"] == "gpu" else "host" for result in results})
    return f"RDMA from {' and '.join(memories)} memory" if memories else None


def _slowest(results: list[Transfer]) -> dict[str, float]:
    figures = [result["gbps"] for result in results if result["gbps"]]
    return {"slowest_rail_gb_per_s": round(min(figures) / 8, 4)} if figures else {}


def node_records(trial: Trial) -> dict[str, NodeResult]:
    charges: dict[str, dict[str, list[Transfer]]] = {host: defaultdict(list) for host in trial.nodes}
    not_tested = {host: list(node["not_tested"]) for host, node in trial.nodes.items()}
    for rail in trial.rails:
        blame, hosts = trial.blame(rail), trial.hosts_on(rail)
        charged = set()
        for host, finding_id, result in _charges(blame):
            charges[host][finding_id].append(result)
            charged.add(host)
        for host in hosts:
            if host not in charged and (gap := _gap(blame, host, alone=len(hosts) == 1)):
                not_tested[host].append(f"RDMA traffic on {trial.port(host, rail)['name']}: {gap}")
    for result in trial.results:
        for host in (result[end] for end in OTHER if result["memory"] == "host"):
            port = trial.port(host, result["rail"])
            not_tested[host].append(f"RDMA from GPU memory (host memory was used): {port['why_host']}")
            not_tested[host] += ["RDMA bandwidth: a software device has no floor"] * port["software"]
    return {
        host: {
            "findings": [_finding(trial, host, *charge) for charge in charges[host].items()],
            "not_tested": list(dict.fromkeys(not_tested[host])),
        }
        for host in trial.nodes
    }


def _finding(trial: Trial, host: str, finding_id: str, results: list[Transfer]) -> FindingRecord:
    """The default floors are guesses, so they only warn."""
    finding = CATALOGUE[finding_id].finding("\n".join(_evidence(trial, host, result) for result in results))
    return finding._replace(
        severity="warning" if all(result.get("advisory") for result in results) else "error"
    ).record()


def _charges(blame: Blame[Transfer]) -> Iterator[tuple[str, str, Transfer]]:
    for host, results in blame.guilty.items():
        finding_id = "fabric_port_slow" if all(result["gbps"] for result in results) else "fabric_port_dead"
        yield from ((host, finding_id, result) for result in results)
    for result, suspects in blame.unexplained():
        finding_id = "fabric_undecided" if suspects else "fabric_path_bad"
        yield from ((host, finding_id, result) for host in suspects or (result[CLIENT], result[SERVER]))


def _gap(blame: Blame[Transfer], host: str, alone: bool) -> str | None:
    if alone:
        return "no other node in the test has this rail"
    missing = [verb for end, verb in ((CLIENT, "send"), (SERVER, "receive")) if (host, end) not in blame.cleared]
    return f"it had no working partner to {' or '.join(missing)} with" if missing else None


def _evidence(trial: Trial, host: str, result: Transfer) -> str:
    end: End = CLIENT if result[CLIENT] == host else SERVER
    partner = result[OTHER[end]]
    way = f"{port_at(result, end)} {'to' if end == CLIENT else 'from'} {partner} {port_at(result, OTHER[end])}"
    found = result["error"] or f"{result['gbps']:g} Gb/s, below {result['floor_gbps']:g}"
    ours, theirs = trial.nodes[host]["version"], trial.nodes[partner]["version"]
    versions = f" (perftest differs: {ours} here, {theirs} there)" if ours != theirs else ""
    return f"{way} (rail {result['rail']}, {result['memory']} memory): {found}{versions}"
