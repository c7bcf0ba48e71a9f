"""Narrow down a group that fails although its nodes pass in pairs. All its state is plain data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

_CUTS = 3


class Lead(TypedDict):
    hosts: list[str]  # a group that has failed
    cut: int  # how many ways to cut it have shown nothing


class Search(TypedDict):
    leads: list[Lead]
    smallest: list[list[str]]  # groups that fail, though no part of theirs did
    suspects: list[str]  # those of the only such group whose presence seems to decide


def start(hosts: list[str]) -> Search:
    return {"leads": [{"hosts": hosts, "cut": 0}], "smallest": [], "suspects": []}


def parts_of(lead: Lead) -> list[list[str]]:
    """Its halves first. If both pass, the fault needs a node of each, and another cut keeps those together."""
    hosts = lead["hosts"]
    first, second = _halves(hosts)
    (a, b), (c, d) = _halves(first), _halves(second)
    cuts = ([first, second], [a + c, b + d], [a + d, b + c])
    return [part for part in cuts[lead["cut"]] if 1 < len(part) < len(hosts)]


def groups_of(search: Search, healthy: Sequence[str]) -> list[list[str]]:
    """The next round's; none at the end. healthy has nodes that may stand in for others."""
    if search["leads"]:
        return [part for lead in search["leads"] for part in parts_of(lead)]
    if len(search["suspects"]) < 2:
        return []
    # A node may fail only in groups of some size, so each half of the suspects is filled up to that size.
    failing = set(search["smallest"][0])
    spare = [host for host in healthy if host not in failing]
    groups = []
    for half in _halves(search["suspects"]):
        needed = len(failing) - len(half)
        if needed > len(spare):
            return []
        groups.append(half + spare[:needed])
        spare = spare[needed:]
    return groups


def advanced(search: Search, failed: Sequence[list[str]]) -> Search | None:
    """After a round in which those groups failed. None if it has told nothing more, and the search is over."""
    if not search["leads"]:
        if len(failed) != 1:
            return None
        return {**search, "suspects": [host for host in search["suspects"] if host in failed[0]]}
    leads: list[Lead] = []
    for lead in search["leads"]:
        parts = [part for part in parts_of(lead) if part in failed]
        leads += [Lead(hosts=part, cut=0) for part in parts] or [Lead(hosts=lead["hosts"], cut=lead["cut"] + 1)]
    open_leads = [lead for lead in leads if len(lead["hosts"]) > 2 and lead["cut"] < _CUTS]
    smallest = search["smallest"] + [lead["hosts"] for lead in leads if lead not in open_leads]
    alone = not open_leads and len(smallest) == 1
    return {"leads": open_leads, "smallest": smallest, "suspects": smallest[0] if alone else []}


def named(search: Search) -> list[list[str]]:
    """The smallest sets of nodes that are known to hold a fault."""
    return (
        [search["suspects"]] if search["suspects"] else search["smallest"] + [lead["hosts"] for lead in search["leads"]]
    )


def _halves(hosts: list[str]) -> tuple[list[str], list[str]]:
    middle = (len(hosts) + 1) // 2
    return hosts[:middle], hosts[middle:]
