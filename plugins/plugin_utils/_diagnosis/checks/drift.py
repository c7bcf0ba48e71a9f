"""Like nodes, compared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..profile import HARDWARE, profile
from .base import Subject, check, fleet_check

DAY = 86400


def differences(subjects: Sequence[Subject]) -> Iterator[dict[str, Any]]:
    """Each property in which like nodes differ. With no commonest value, every one is odd."""
    hosts: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for subject in subjects:
        for name, value in profile(subject.facts, subject.components).items():
            hosts[_kind(subject), name][value].append(subject.name)
    for (kind, name), by_value in hosts.items():
        ranked = sorted(by_value.items(), key=lambda item: -len(item[1]))
        if len(ranked) > 1:
            usual = ranked[0][0] if len(ranked[0][1]) > len(ranked[1][1]) else None
            values = [{"value": value, "hosts": names, "odd": value != usual} for value, names in ranked]
            yield {"group": kind, "property": name, "values": values}


def _kind(subject: Subject) -> str:
    gpus = subject.facts["gpus"]
    return subject.settings["gpufabric_drift_group"] or (str(gpus[0]["name"])[:100] if gpus else "no GPU")


def _odd_ones(subjects: Sequence[Subject], hardware: bool) -> Iterator[tuple[str, str]]:
    for difference in differences(subjects):
        if (difference["property"] in HARDWARE) == hardware:
            first, second = difference["values"][:2]
            for value in (value for value in difference["values"] if value["odd"]):
                other = second if value is first else first
                line = f"{difference['property']}: {value['value']}, against {other['value']} on {len(other['hosts'])}"
                yield from ((name, f"{line} like node(s)") for name in value["hosts"])


@fleet_check(
    "drift_hardware",
    "warning",
    "it has other rails or another number of GPUs than like nodes",
    "Jobs over unequal nodes hang. Mend the node, or tell the kinds apart with gpufabric_drift_group.",
)
def hardware_drift(subjects: Sequence[Subject]) -> Iterator[tuple[str, str]]:
    return _odd_ones(subjects, hardware=True)


@fleet_check("drift_software", "info", "its software differs from that of like nodes", "Bring them to one version.")
def software_drift(subjects: Sequence[Subject]) -> Iterator[tuple[str, str]]:
    return _odd_ones(subjects, hardware=False)


@fleet_check(
    "mixed_versions",
    "warning",
    "the fleet is left on mixed versions",
    "Run site.yml on these nodes, and keep jobs from spanning both versions until then.",
)
def mixed_versions(subjects: Sequence[Subject]) -> Iterator[tuple[str, str]]:
    """Versions that differ because the settings do are only drift."""
    by_name = {subject.name: subject for subject in subjects}
    for difference in differences(subjects):
        component, versions = difference["property"], ", ".join(value["value"] for value in difference["values"][:5])
        for name in (name for value in difference["values"] for name in value["hosts"]):
            entry = by_name[name].components.get(component)
            if entry and entry["version"] not in (None, entry["installed"]):
                yield name, f"{component} is {entry['installed']} and should be {entry['version']}; in use: {versions}"


@check(
    "deferred_too_long",
    "warning",
    "work has waited too long for the node to be idle",
    "Drain the node and run site.yml, or raise gpufabric_deferred_days.",
)
def deferred_too_long(node: Subject) -> Iterator[str]:
    for component, since in node.seen.get("waiting", {}).items():
        days = (node.now - since) / DAY
        waits = node.components.get(component, {}).get("state") in ("pending", "deferred")
        if waits and days > node.settings["gpufabric_deferred_days"]:
            yield f"{component} has waited for {days:.0f} days"
