"""What the GPU checks share: a node's health facts and its peer probe, empty where they could not be read."""

from __future__ import annotations

from .._facts.records import FabricManager, Gpu, Imex, Pcie
from .._gpu.records import FabricRegistration, GpuCounters
from .._probes.records import PeerProbe
from .subject import Subject


def counters(node: Subject) -> list[tuple[Gpu, GpuCounters]]:
    gpus, health = {gpu["index"]: gpu for gpu in node.facts["gpus"]}, node.facts["gpu_health"]
    return [(gpus[own["index"]], own) for own in (health["gpus"] or [] if health else []) if own["index"] in gpus]


def registrations(node: Subject) -> list[tuple[Gpu, FabricRegistration]]:
    return [(gpu, own["fabric"]) for gpu, own in counters(node) if own["fabric"]]


def cliques(node: Subject) -> list[str]:
    return [fabric["clique"] for _gpu, fabric in registrations(node) if fabric["clique"]]


def pcie_of(node: Subject) -> Pcie:
    health = node.facts["gpu_health"]
    return health["pcie"] if health else Pcie(virtual=False, devices=[], acs=[])


def fabric_manager_of(node: Subject) -> FabricManager | None:
    health = node.facts["gpu_health"]
    return health["fabric_manager"] if health else None


def imex_of(node: Subject) -> Imex | None:
    health = node.facts["gpu_health"]
    return health["imex"] if health else None


def peer_probe(node: Subject) -> PeerProbe | None:
    return node.probes.get("peers") if node.probes else None


def label(gpu: Gpu) -> str:
    return f"GPU {gpu['index']} ({gpu['pci']})"
