"""The properties by which nodes are compared: with each other, and with themselves at another time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

HARDWARE = ("GPU count", "rails")


def profile(facts: Mapping[str, Any], components: Mapping[str, Any]) -> dict[str, str]:
    ports = [port for port in facts["rdma"]["ports"] if port["active"] and not port["management"]]
    values = {
        "GPU count": len(facts["gpus"]),
        "rails": _counted(f"{port['rate_gbps']} Gb/s {port['link_layer']}" for port in ports),
        "rail names": ", ".join(dict.fromkeys(port["device"] for port in ports)),
        "NIC firmware": ", ".join(sorted({port.get("firmware") or "unknown" for port in ports})),
        "driver": (facts["driver"] or {}).get("version"),
        "toolkit": (facts["toolkit"] or {}).get("version"),
        "kernel": facts["os"]["kernel"],
        "torch": ((facts["python"] or {}).get("torch") or {}).get("version"),
        **{name: entry["installed"] for name, entry in components.items() if entry.get("installed")},
    }
    return {name: "none" if value in (None, "") else str(value)[:200] for name, value in values.items()}


def _counted(items: Iterable[str]) -> str:
    return ", ".join(f"{count} x {item}" for item, count in sorted(Counter(items).items()))
