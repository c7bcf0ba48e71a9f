"""What is wrong with a node's network only because there are other nodes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from ...module_utils._checks import reach
from ...module_utils._checks.roce import rail_mtus
from ...module_utils._checks.subject import Subject
from .drift import kind_of
from .member import Member


def firewall_blocks_jobs(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    return _in_company(members, reach.closed_ports)


def socket_interface_local(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    return _in_company(members, reach.local_interfaces)


def _in_company(members: Sequence[Member], look: Callable[[Subject], Iterator[str]]) -> Iterator[tuple[str, str]]:
    """A node that knows itself to be in a cluster has made this check already."""
    with_gpus = [member for member in members if member.facts["gpus"]]
    for member in with_gpus if len(with_gpus) > 1 else ():
        if not reach.in_a_cluster(member.subject):
            yield from ((member.name, line) for line in look(member.subject))


def roce_mtu_differs(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    """Among like nodes, the fewer are wrong; in a tie, all."""
    kinds: dict[str, dict[str, dict[int, str]]] = defaultdict(dict)
    for member in members:
        if mtus := rail_mtus(member.subject):
            kinds[kind_of(member)][member.name] = mtus
    for nodes in kinds.values():
        counts = Counter(tuple(mtus) for mtus in nodes.values())
        examples = {tuple(mtus): name for name, mtus in reversed(nodes.items())}
        ranked = counts.most_common(2)
        for name, mtus in nodes.items() if len(ranked) > 1 else ():
            rival, count = ranked[1] if ranked[0][0] == tuple(mtus) else ranked[0]
            if count >= counts[tuple(mtus)]:
                other = f"{count} like node(s), such as {examples[rival]}, it is {_told(nodes[examples[rival]])}"
                yield name, f"RDMA's MTU is {_told(mtus)}; on {other}"


def _told(mtus: dict[int, str]) -> str:
    return " and ".join(f"{active} ({interfaces})" for active, interfaces in mtus.items())
