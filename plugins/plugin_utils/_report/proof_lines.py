"""What is proven of the nodes, in words. Like nodes share a line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median

from .._model.proof import key_of
from .._model.report import ENDS, FabricSection, HostEntry, Proven

# The end of a metric's name, and its unit.
UNITS = {"_busbw_gb_per_s": "GB/s", "_gb_per_s": "GB/s", "_us": "us", "tflops": "TFLOP/s"}


def proof_lines(hosts: Mapping[str, HostEntry]) -> list[tuple[str, list[str], str]]:
    """`proven` or `not proven`, the nodes, and the test with its figures and its time."""
    groups: dict[tuple[bool, str, str | None], dict[str, Proven]] = defaultdict(dict)
    for name, host in hosts.items():
        for proven in host.get("proven", ()):
            groups[proven["ok"], key_of(proven), proven["transport"] if proven["ok"] else None][name] = proven
    lines = []
    for (ok, test, transport), some in sorted(groups.items(), key=lambda group: group[0][0]):
        time = min(proven["time"] for proven in some.values()).replace("T", " ")[:16]
        parts = [f"{test} over {transport}" if transport else test]
        parts += [figures(proven["metrics"] for proven in some.values())] if ok else []
        lines.append(
            ("proven" if ok else "not proven", list(some), f"{': '.join(filter(None, parts))} (tested {time} UTC)")
        )
    return lines


def figures(metrics: Iterable[Mapping[str, float]]) -> str:
    """Such as: all reduce 410 to 440 GB/s."""
    values = defaultdict(list)
    for name, value in (item for some in metrics for item in some.items()):
        values[name].append(value)
    texts = []
    for name, some in values.items():
        end = next((end for end in UNITS if name.endswith(end)), "")
        span = " to ".join(dict.fromkeys(f"{float(f'{value:.3g}'):g}" for value in (min(some), max(some))))
        texts.append(" ".join(filter(None, (name.removesuffix(end).replace("_", " "), span, UNITS.get(end)))))
    return ", ".join(texts)


def fabric_lines(fabric: FabricSection | None) -> list[str]:
    """From report.json's `fabric`. The ports at fault are among the nodes' findings."""
    if not fabric:
        return []
    pairs = fabric["pairs"]
    if not pairs:
        return ["fabric: no RDMA traffic was sent"]
    hosts, rails = {pair[end] for pair in pairs for end in ENDS}, {pair["rail"] for pair in pairs}
    passed, retests = sum(pair["ok"] for pair in pairs), sum(pair["retest"] for pair in pairs)
    lines = [
        f"fabric: {passed} of {len(pairs)} pairs passed "
        f"(nodes: {len(hosts)}, rails: {len(rails)}, rounds: {fabric['rounds']}, retests: {retests})"
    ]
    for memory, label in (("gpu", "GPU"), ("host", "host")):
        if figures := [pair["gbps"] for pair in pairs if pair["memory"] == memory and pair["gbps"]]:
            lines.append(
                f"fabric: {min(figures):g} to {max(figures):g} Gb/s from {label} memory, median {median(figures):g}"
            )
    return lines
