"""What the logbook adds when a finding names a part: its serial number, and whether it has failed before."""

from __future__ import annotations

import time

from .._facts.parts import Part, gpu_place
from .._observation.records import Incident, Observation

_SAME_EVENT = 600  # seconds; one fault brings several Xids


def about(observation: Observation, place: str) -> str:
    """The end of a line of evidence. Empty where nothing is known."""
    part = observation["logbook"]["parts"].get(place) if "logbook" in observation else None
    return about_part(observation["logbook"]["incidents"], place, part) if part else ""


def about_gpu(observation: Observation, pci: str | None) -> str:
    return about(observation, gpu_place(pci)) if pci else ""


def about_part(incidents: list[Incident], place: str, part: Part) -> str:
    words = []
    if part["serial"] or part["identity"]:
        words.append(f"serial number {part['serial']}" if part["serial"] else f"id {part['identity']}")
    own = sorted((one for one in incidents if _is_of(one, place, part)), key=lambda one: one["time"])
    past = [one for one in own if one["state"] == "closed"]
    if past:
        times = 1 + sum(later["time"] - one["time"] > _SAME_EVENT for one, later in zip(past, past[1:]))
        often = "once before, on" if times == 1 else f"{times} times before, last on"
        words.append(f"it has failed {often} {when(past[-1]['time'])} ({past[-1]['cause']})")
    return "".join(f"; {word}" for word in words)


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(min(abs(seconds), 1 << 33)))


def _is_of(incident: Incident, place: str, part: Part) -> bool:
    """A part takes its past along to another slot."""
    return incident["part"]["identity"] == part["identity"] and (bool(part["identity"]) or incident["place"] == place)
