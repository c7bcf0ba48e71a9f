"""What the planner needs to know of the GPUs' clocks."""

from __future__ import annotations

from typing import Any

from ..._facts.observer import Place
from .state import observe_clocks


def observe(place: Place) -> dict[str, Any] | None:
    has_nvml = place.facts["platform"] == "cuda" and not (place.facts["driver"] or {}).get("error")
    return observe_clocks(place.prefix, place.timeout) if has_nvml else None
