"""Which of a node's ports carry its jobs' traffic, and how they lie to its GPUs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from .pci import DISTANCES
from .rdma import port_name
from .records import Facts, Gpu, Port


def data_ports(facts: Facts) -> list[Port]:
    """All but those through which an NVSwitch is managed."""
    return [port for port in facts["rdma"]["ports"] if not port["management"]]


def rails(all_ports: Iterable[Port]) -> list[Port]:
    """The active ports of the kind that gives the GPUs most; the rest carry storage and management.

    EFA is not chosen by name.
    """
    kinds = defaultdict(list)
    for port in all_ports:
        if port["active"] and not port["management"] and port["driver"] != "efa":
            kinds[port["rate_gbps"] or 0, port["link_layer"] == "InfiniBand"].append(port)

    def bandwidth(kind: tuple[float, bool]) -> float:
        return kind[0] * len({port["nearest_gpu"] for port in kinds[kind]})

    return kinds[max(kinds, key=lambda kind: (bandwidth(kind), kind))] if kinds else []


def live_ports(ports: list[Port]) -> list[Port]:
    return [*rails(ports), *(port for port in ports if port["active"] and port["driver"] == "efa")]


def contested(ports: list[Port], gpus: list[Gpu]) -> dict[tuple[str, ...], list[int]]:
    """Each set of ports that several GPUs all have equally near, and those GPUs."""
    nearest = defaultdict(list)
    rows = {port_name(port): port["gpu_distances"] or [] for port in ports}
    for place, gpu in enumerate(gpus):
        known = {name: row[place] for name, row in rows.items() if place < len(row)}
        if best := next((distance for distance in DISTANCES if distance in known.values()), None):
            nearest[tuple(name for name in known if known[name] == best)].append(gpu["index"])
    return {names: rivals for names, rivals in nearest.items() if len(names) > 1 and len(rivals) > 1}
