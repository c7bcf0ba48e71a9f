"""A check run's report, told as what a real run would do."""

from __future__ import annotations

from collections import defaultdict

from ._report import Report, checked
from ._stack.plugins.plugin_utils._config.hostlist import compress
from ._stack.plugins.plugin_utils._report.summary import printable, summarize


def describe_plan(report: Report) -> str:
    builds, changes = defaultdict(list), defaultdict(list)
    for host in report.hosts.values():
        if host.status in ("failed", "unreachable"):  # a node with a refusal is not changed at all
            continue
        for name, component in host.components.items():
            title = f"{name} {component.version or ''}".strip()
            if name in host.builds:
                builds[title].append(host.name)
            if component.state in ("pending", "applied"):
                changes[f"{title} ({component.reason or 'forced'})"].append(host.name)
    lines = []
    for heading, groups in (("Would build or fetch, unless a store has it:", builds), ("Would change:", changes)):
        if groups:
            lines += [heading, *(f"  {compress(hosts)}: {text}" for text, hosts in groups.items()), ""]
    # Each pending component is a finding too, and has just been told.
    shown = checked(report)
    for entry in shown["hosts"].values():
        entry["findings"] = [found for found in entry["findings"] if found["id"] != "component_pending"]
    lines = [*map(printable, lines or ["Nothing would be built or changed.", ""])]
    return "\n".join([*lines, *summarize(shown)]).strip() + "\n"
