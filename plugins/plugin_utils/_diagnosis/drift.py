"""Like nodes, compared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from .._model.report import Drift, DriftValue
from .member import Member
from .odd_ports import odd_ports
from .profile import HARDWARE, RAILS, amount


def compare_like_nodes(members: Sequence[Member]) -> Iterator[Drift]:
    """Each property in which like nodes differ. Where no value outweighs the others, every one is odd."""
    hosts: dict[tuple[str, str], dict[str, list[Member]]] = defaultdict(lambda: defaultdict(list))
    for member in members:
        for name, value in member.profile.items():
            hosts[kind_of(member), name][value].append(member)
    for (kind, name), by_value in hosts.items():
        if len(by_value) > 1:
            weights = _weights(name, by_value)
            ranked = sorted(weights, key=weights.__getitem__, reverse=True)
            usual = ranked[0] if weights[ranked[0]] > weights[ranked[1]] else None
            values = [
                DriftValue(value=value, hosts=[one.name for one in by_value[value]], odd=value != usual)
                for value in ranked
            ]
            yield {"group": kind, "property": name, "values": values}


def _weights(name: str, by_value: Mapping[str, Sequence[Member]]) -> dict[str, tuple[int, float]]:
    """Parts fail, and do not grow. So in a tie the node that has more is the healthy one."""
    return {value: (len(group), amount(group[0].facts, name)) for value, group in by_value.items()}


def kind_of(member: Member) -> str:
    gpus = member.facts["gpus"]
    return member.settings["gpufabric_drift_group"] or (str(gpus[0]["name"])[:100] if gpus else "no GPU")


def _odd_ones(members: Sequence[Member], hardware: bool) -> Iterator[tuple[str, str]]:
    facts = {member.name: member.facts for member in members}
    for difference in compare_like_nodes(members):
        if (difference["property"] in HARDWARE) == hardware:
            first, second = difference["values"][:2]
            for value in (value for value in difference["values"] if value["odd"]):
                other = second if value is first else first
                line = f"{difference['property']}: {value['value']}, against {other['value']} on {len(other['hosts'])}"
                for name in value["hosts"]:
                    if difference["property"] == RAILS:
                        yield from ((name, port) for port in odd_ports(facts[name], facts[other["hosts"][0]]))
                    yield name, f"{line} like node(s)"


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
            entry = by_name[name].components.get(component.rpartition("/")[2])
            if entry and entry["version"] not in (None, entry["installed"]):
                yield name, f"{component} is {entry['installed']} and should be {entry['version']}; in use: {versions}"
