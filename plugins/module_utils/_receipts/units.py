"""The evidence of a unit that Changes.boot_unit has enabled."""

from __future__ import annotations

from .._runtime.changes import BOOT_TARGET, UNITS
from .records import Evidence


def unit_evidence(name: str) -> Evidence:
    return {"files": [str(UNITS / name)], "links": {str(BOOT_TARGET / name): str(UNITS / name)}}
