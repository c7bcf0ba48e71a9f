"""The result for the textfile collector of Prometheus' node exporter."""

from __future__ import annotations

from typing import Iterator

from .records import Health


def metrics(health: Health, now: float, seconds: float) -> Iterator[str]:
    """No text from the node is in them: ids and severities are our own words."""
    findings = sorted({f'{{id="{one["id"]}",severity="{one["severity"]}"}}' for one in health["findings"]})
    gauges: dict[tuple[str, str], dict[str, float]] = {
        ("status", "0 is healthy, 1 a problem, 2 unknown."): {"": health["code"]},
        ("finding", "1 for each finding."): dict.fromkeys(findings, 1),
        ("timestamp_seconds", "When the check ran."): {"": round(now)},
        ("duration_seconds", "How long the check took."): {"": round(seconds, 3)},
    }
    for (name, meaning), samples in gauges.items():
        yield f"# HELP gpufabric_health_{name} {meaning}\n# TYPE gpufabric_health_{name} gauge\n"
        yield from (f"gpufabric_health_{name}{labels} {value}\n" for labels, value in samples.items())
