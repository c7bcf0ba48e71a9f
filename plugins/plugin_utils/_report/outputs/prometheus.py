"""The report in Prometheus' text format. No label holds evidence or other free text."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from ....module_utils._base.finding import SEVERITIES, STATUSES
from ....module_utils._checks.peer_findings import FAULTS
from ....module_utils._facts.records import Facts
from ..._model.proof import label_of
from ..._model.report import HostEntry, Proven, Report
from ..stored import epoch_seconds
from .reading import best_by_rail, grouped, measurement, visible

MOST_FINDINGS = 20
LONGEST_ID = 64
BUS_BANDWIDTH = "_busbw_gb_per_s"
BYTES_PER_GIGABIT = 125e6
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
METRICS = {
    "report_timestamp_seconds": "When the report was written.",
    "report_ok": "1 if the run was ok.",
    "report_info": "Always 1; the label is the run's mode.",
    "report_whole_fleet": "0 if the run covered only part of the fleet.",
    "nodes": "Nodes with this status.",
    "node_status": "Always 1; the label is the node's status.",
    "node_findings": "The node's findings of this severity.",
    "node_finding": "Always 1; the labels name a finding.",
    "node_waived_findings": "The node's findings that are waived.",
    "node_not_tested": "Things that were not tested on the node.",
    "node_gpus": "GPUs that the node offers.",
    "node_active_rdma_ports": "RDMA ports whose link is up.",
    "node_proven_gpu_pairs": "Ordered GPU pairs between which a write arrived.",
    "node_faulty_gpu_pairs": "Ordered GPU pairs whose write was dropped, failed or hung.",
    "node_proof_ok": "1 if the node's latest result in this test is a pass.",
    "node_proof_timestamp_seconds": "When that test ran.",
    "node_proof_bus_bytes_per_second": "Its bus bandwidth in this collective.",
    "node_proof_flops": "The matrix product of its slowest GPU.",
    "drift_odd_nodes": "Nodes that differ from their like in this property.",
    "fabric_median_bytes_per_second": "The median transfer of the fabric test.",
    "fabric_rail_ok": "1 if a transfer of the node on this rail passed.",
    "fabric_rail_bytes_per_second": "The node's best transfer on this rail.",
}
_Sample = tuple[str, dict[str, object], float | None]


def render(report: Report) -> str:
    of_nodes = (sample for name, host in report["hosts"].items() for sample in _node(name, host))
    samples = chain(_run(report), _drift(report), _fabric(report), of_nodes)
    families = grouped((metric, (_labels(labels), value)) for metric, labels, value in samples if value is not None)
    lines = []
    for metric, meaning in METRICS.items():
        if metric in families:
            lines += [f"# HELP gpufabric_{metric} {meaning}", f"# TYPE gpufabric_{metric} gauge"]
            # A collector refuses the whole file if a series comes twice.
            series = dict(families.pop(metric))
            lines.append("\n".join(f"gpufabric_{metric}{labels} {value:.15g}" for labels, value in series.items()))
    return "\n".join([*lines, ""])


def _labels(labels: dict[str, object]) -> str:
    text = ",".join(f'{name}="{visible(value).translate(ESCAPES)}"' for name, value in labels.items())
    return f"{{{text}}}" if text else ""


def _run(report: Report) -> Iterator[_Sample]:
    yield "report_timestamp_seconds", {}, epoch_seconds(report["time"])
    yield "report_ok", {}, report["ok"]
    yield "report_info", {"mode": report["mode"]}, 1
    scope = report.get("scope")
    yield "report_whole_fleet", {}, scope["whole"] if scope else None
    for status in STATUSES:
        yield "nodes", {"status": status}, report["counts"].get(status, 0)


def _node(name: str, host: HostEntry) -> Iterator[_Sample]:
    node: dict[str, object] = {"node": name}
    yield "node_status", {**node, "status": host["status"]}, 1
    severities = Counter(finding["severity"] for finding in host["findings"])
    for severity in SEVERITIES:
        yield "node_findings", {**node, "severity": severity}, severities[severity]
    for finding in host["findings"][:MOST_FINDINGS]:
        yield "node_finding", {**node, "id": finding["id"][:LONGEST_ID], "severity": finding["severity"]}, 1
    yield "node_waived_findings", node, len(host.get("waived") or ())
    yield "node_not_tested", node, len(host["not_tested"])
    for proven in host.get("proven", ())[:MOST_FINDINGS]:
        yield from _proven(node, proven)
    if facts := host["facts"]:
        yield "node_gpus", node, None if "gpus" in facts["unknown"] else len(facts["gpus"])
        yield "node_active_rdma_ports", node, _active_ports(facts)
    if probe := host["peer_access"]:
        statuses = [pair["status"] for pair in probe["pairs"]]
        yield "node_proven_gpu_pairs", node, statuses.count("ok")
        yield "node_faulty_gpu_pairs", node, sum(status in FAULTS for status in statuses)


def _proven(node: dict[str, object], proven: Proven) -> Iterator[_Sample]:
    test = label_of(proven["test"], proven["variant"])[:LONGEST_ID]
    labels = {**node, "test": test, "scope": "across_nodes" if proven["across_nodes"] else "alone"}
    if "environment" in proven:
        labels["environment"] = proven["environment"][:LONGEST_ID]
    yield "node_proof_ok", labels, proven["ok"]
    with contextlib.suppress(ValueError):
        yield "node_proof_timestamp_seconds", labels, epoch_seconds(proven["time"])
    for name, value in proven["metrics"].items():
        if name.endswith(BUS_BANDWIDTH) and measurement(value):
            collective = name.removesuffix(BUS_BANDWIDTH)[:LONGEST_ID]
            yield "node_proof_bus_bytes_per_second", {**labels, "collective": collective}, value * 1e9
        elif name == "tflops" and measurement(value):
            yield "node_proof_flops", labels, value * 1e12


def _active_ports(facts: Facts) -> int | None:
    states = [port["active"] for port in facts["rdma"]["ports"]]
    return None if "rdma" in facts["unknown"] or None in states else states.count(True)


def _drift(report: Report) -> Iterator[_Sample]:
    odd: Counter[str] = Counter()
    for entry in report.get("drift") or ():
        odd[entry["property"]] += sum(len(value["hosts"]) for value in entry["values"] if value["odd"])
    for name, count in odd.items():
        yield "drift_odd_nodes", {"property": name}, count


def _fabric(report: Report) -> Iterator[_Sample]:
    fabric = report.get("fabric")
    if not fabric:
        return
    yield "fabric_median_bytes_per_second", {}, _bytes_per_second(fabric["median_gbps"])
    for name, rails in best_by_rail(fabric["pairs"]).items():
        for rail, pair in rails.items():
            yield "fabric_rail_ok", {"node": name, "rail": rail}, pair["ok"]
            yield "fabric_rail_bytes_per_second", {"node": name, "rail": rail}, _bytes_per_second(pair["gbps"])


def _bytes_per_second(value: float | None) -> float | None:
    gbps = measurement(value)
    return None if gbps is None else gbps * BYTES_PER_GIGABIT
