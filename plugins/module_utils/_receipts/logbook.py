"""The node's logbook: what has gone wrong with which part, and where its counters stood at the last look."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .sealed import read_sealed, write_sealed

if TYPE_CHECKING:
    from .._facts.parts import Part
    from .._observation.records import Incident

FILE = "logbook.json"


class Reading(TypedDict):
    value: int
    time: float


class Logbook(TypedDict):
    boot_id: str | None
    sequence: int  # of the last kernel message that was entered
    parts: dict[str, Part]
    readings: dict[str, dict[str, Reading]]  # by place and counter
    incidents: list[Incident]


def empty_logbook() -> Logbook:
    return Logbook(boot_id=None, sequence=-1, parts={}, readings={}, incidents=[])


def read_logbook(prefix: str) -> Logbook | None:
    return read_sealed(prefix, FILE)


def write_logbook(prefix: str, logbook: Logbook) -> None:
    write_sealed(prefix, FILE, logbook)
