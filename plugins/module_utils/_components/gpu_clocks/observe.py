"""What the planner needs to know of the GPUs' clocks."""

from __future__ import annotations

from typing import Any, TypedDict

from ..._facts.observer import Place
from .records import GpuClockState
from .state import observe_clocks


class Observed(TypedDict):
    error: str | None
    gpus: list[GpuClockState]


def observe(place: Place) -> dict[str, Any] | None:
    has_nvml = place.facts["platform"] == "cuda" and not (place.facts["driver"] or {}).get("error")
    return observe_clocks(place.prefix, place.timeout) if has_nvml else None
