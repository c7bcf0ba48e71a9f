"""What the planner needs to know of the GPUs' clocks."""

from __future__ import annotations

from typing import TypedDict

from ..._base.isolate import IsolationError
from ..._facts.observer import Place
from .records import GpuClockState
from .state import read_clocks


class Observed(TypedDict):
    error: str | None
    gpus: list[GpuClockState]


def observe(place: Place) -> Observed | None:
    driver = place.facts["driver"]
    if place.facts["platform"] != "cuda" or (driver and driver["error"]):
        return None
    try:
        return {"error": None, "gpus": read_clocks(place.prefix, place.timeout)}
    except IsolationError as error:
        return {"error": f"NVML: {error.reason}", "gpus": []}
