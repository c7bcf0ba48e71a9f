"""Like nodes, compared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._model.report import Drift, DriftValue
from .member import Member
from .profile import HARDWARE


def compare_like_nodes(members: Sequence[Member]) -> Iterator[Drift]:
    """Each property in which like nodes differ. With no commonest value, every one is odd."""
    hosts: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for member in members:
        for name, value in member.profile.items():
            hosts[kind_of(member), name][value].append(member.name)
    for (kind, name), by_value in hosts.items():
        ranked = sorted(by_value.items(), key=lambda item: -len(item[1]))
        if len(ranked) > 1:
            usual = ranked[0][0] if len(ranked[0][1]) > len(ranked[1][1]) else None
            values = [DriftValue(value=value, hosts=names, odd=value != usual) for value, names in ranked]
            yield {"group": kind, "property": name, "values": values}


def kind_of(member: Member) -> str:
    gpus = member.facts["gpus"]
    return member.settings["gpufabric_drift_group"] or (str(gpus[0]["name"])[:100] if gpus else "no GPU")


def _odd_ones(members: Sequence[Member], hardware: bool) -> Iterator[tuple[str, str]]:
    for difference in compare_like_nodes(members):
        if (difference["property"] in HARDWARE) == hardware:
            first, second = difference["values"][:2]
            for value in (value for value in difference["values"] if value["odd"]):
                other = second if value is first else first
                line = f"{difference['property']}: {value['value']}, against {other['value']} on {len(other['hosts'])}"
                yield from ((name, f"{line} like node(s)") for name in value["hosts"])


def hardware_drift(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    return _odd_ones(members, hardware=True)


def software_drift(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    return _odd_ones(members, hardware=False)


def mixed_versions(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    """Versions that differ because the settings do are only drift."""
    by_name = {member.name: member for member in members}
    for difference in compare_like_nodes(members):
        component, versions = (
            difference["property"],
            ", ".join(str(value["value"]) for value in difference["values"][:5]),
        )
        for name in (name for value in difference["values"] for name in value["hosts"]):
            entry = by_name[name].components.get(component)
            if entry and entry["version"] not in (None, entry["installed"]):
                yield name, f"{component} is {entry['installed']} and should be {entry['version']}; in use: {versions}"
