"""Which ports make a node's rails differ from those of a like node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...module_utils._facts.rails import data_ports
from ...module_utils._facts.rdma import port_name
from ...module_utils._facts.records import Facts, Port


def odd_ports(facts: Facts, like: Facts) -> Iterator[str]:
    """Like nodes may name their ports differently, so a name only tells which of several is meant."""
    own, theirs = _ports_by_name(facts), _ports_by_name(like)
    surplus = Counter(map(_link, own.values())) - Counter(map(_link, theirs.values()))
    for name, port in own.items():
        twin = theirs.get(name)
        if _link(port) in surplus and not (twin and _link(twin) == _link(port)):
            state = "" if port["active"] else f" (state {port['state']}, phys_state {port['physical_state']})"
            yield f"{name} {_link(port)}{state}" + (f"; on like nodes it {_link(twin)}" if twin else "")
    if len(own) < len(theirs) and own.keys() <= theirs.keys():
        for name in (name for name, port in theirs.items() if port["active"] and name not in own):
            yield f"{name} is missing; on like nodes it {_link(theirs[name])}"


def _ports_by_name(facts: Facts) -> dict[str, Port]:
    return {port_name(port): port for port in data_ports(facts)}


def _link(port: Port) -> str:
    return f"runs at {port['rate_gbps'] or 0:g} Gb/s {port['link_layer']}" if port["active"] else "is down"
