"""The trays of an NVLink domain, compared."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ...module_utils._checks.gpu_view import cliques, imex_of, label, registrations
from ...module_utils._facts.records import Imex
from .member import Member

_MOST_ADDRESSES = 4


def imex_not_running(nodes: Sequence[Member]) -> Iterator[tuple[str, str]]:
    trays = _trays(nodes)
    sharing = Counter(clique for node, _imex in trays for clique in set(cliques(node.subject)))
    for node, imex in trays:
        # A scheduler may start it for each job.
        if imex["running"] is not False or (node.facts["scheduler"] and not imex["enabled"]):
            continue
        if imex["nodes"] and len(imex["nodes"]) > 1:
            yield node.name, f"no /proc/*/comm is nvidia-imex; {imex['nodes_file']} lists {len(imex['nodes'])} trays"
        elif any(sharing[clique] > 1 for clique in cliques(node.subject)):
            yield (
                node.name,
                f"no /proc/*/comm is nvidia-imex, though other trays share clique {cliques(node.subject)[0]}",
            )


def imex_peers_differ(nodes: Sequence[Member]) -> Iterator[tuple[str, str]]:
    """Lists that share an address describe one domain. The one that fewer trays hold is wrong; in a tie, both."""
    domains = _domains(nodes)
    sharing = defaultdict(list)
    for listed in domains:
        for address in listed:
            sharing[address].append(listed)
    for listed, holders in domains.items():
        rivals = (other for address in listed for other in sharing[address] if other is not listed)
        rival = max(rivals, key=lambda other: len(domains[other]), default=None)
        if rival and len(domains[rival]) >= len(holders):
            difference = f"{_difference(listed, rival)}, unlike that of {domains[rival][0].name}"
            yield from ((node.name, f"{imex['nodes_file']} {difference}") for node, imex in _trays(holders))


def clique_differs(nodes: Sequence[Member]) -> Iterator[tuple[str, str]]:
    for listed, holders in _domains(nodes).items():
        counts = Counter(clique for node in holders for clique in cliques(node.subject))
        if len(listed) < 2 or len(counts) < 2:
            continue
        first, second = counts.most_common(2)
        for node in holders:
            for gpu, fabric in registrations(node.subject):
                own = fabric["clique"]
                rival, count = second if own == first[0] else first
                if own and count >= counts[own]:
                    yield node.name, f"{label(gpu)}: NVML's clique is {own}; {count} GPUs of the domain have {rival}"


def _trays(nodes: Sequence[Member]) -> list[tuple[Member, Imex]]:
    return [(node, imex) for node in nodes if (imex := imex_of(node.subject))]


def _domains(nodes: Sequence[Member]) -> dict[tuple[str, ...], list[Member]]:
    """The trays that hold each peer list. Where IMEX is stopped, the list may be that of a past job."""
    holders = defaultdict(list)
    for node, imex in _trays(nodes):
        if imex["nodes"] and imex["running"] is not False:
            holders[tuple(imex["nodes"])].append(node)
    return holders


def _difference(listed: tuple[str, ...], rival: tuple[str, ...]) -> str:
    parts = {"lacks": sorted(set(rival) - set(listed)), "has": sorted(set(listed) - set(rival))}
    words = [
        f"{verb} {', '.join(some[:_MOST_ADDRESSES])}{' and more' if len(some) > _MOST_ADDRESSES else ''}"
        for verb, some in parts.items()
        if some
    ]
    return " and ".join(words) or "has the addresses in another order"
