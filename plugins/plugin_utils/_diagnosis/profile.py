"""The properties by which nodes are compared: with each other, and with themselves at another time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from ...module_utils._facts.records import Facts, Port
from .._model.node import torch_version
from .._model.report import ComponentEntry, key_of_part

GPU_COUNT, RAILS, RAIL_NAMES = "GPU count", "rails", "rail names"
HARDWARE = (GPU_COUNT, RAILS)


def profile(facts: Facts, components: Mapping[str, ComponentEntry]) -> dict[str, str]:
    ports = _active_ports(facts)
    driver, toolkit, python = facts["driver"], facts["toolkit"], facts["python"]
    values = {
        GPU_COUNT: len(facts["gpus"]),
        RAILS: _counted(f"{port['rate_gbps']} Gb/s {port['link_layer']}" for port in ports),
        RAIL_NAMES: ", ".join(dict.fromkeys(port["device"] for port in ports)),
        "NIC firmware": ", ".join(sorted({port.get("firmware") or "unknown" for port in ports})),
        "driver": driver["version"] if driver else None,
        "toolkit": toolkit["version"] if toolkit else None,
        "kernel": facts["os"]["kernel"],
        "torch": torch_version(python),
        **{name: entry["installed"] for name, entry in components.items() if entry.get("installed")},
    }
    return {name: "none" if value in (None, "") else str(value)[:200] for name, value in values.items()}


def environment_profile(facts: Facts, components: Mapping[str, ComponentEntry], name: str) -> dict[str, str]:
    whole = profile(facts, components)
    return {key_of_part(name, key): whole[key] for key in ("torch", *components) if key in whole}


def amount(facts: Facts, name: str) -> float:
    """How much a node has of that property. Software has no more or less."""
    if name in (RAILS, RAIL_NAMES):
        return sum(port["rate_gbps"] or 0 for port in _active_ports(facts))
    return len(facts["gpus"]) if name == GPU_COUNT else 0


def _active_ports(facts: Facts) -> list[Port]:
    return [port for port in facts["rdma"]["ports"] if port["active"] and not port["management"]]


def _counted(items: Iterable[str]) -> str:
    return ", ".join(f"{count} x {item}" for item, count in sorted(Counter(items).items()))
