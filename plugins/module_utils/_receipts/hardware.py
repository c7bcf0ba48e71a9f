"""The hardware that the node is known to have had. The node keeps this, so that a run on it alone sees a loss."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .sealed import read_sealed, write_sealed

if TYPE_CHECKING:
    from .._observation.records import HardwareMemory, KnownHardware

FILE = "hardware.json"


def read_hardware(prefix: str) -> HardwareMemory:
    known = read_sealed(prefix, FILE)
    return {"known": known, "damaged": known is None and os.access(f"{prefix}/{FILE}", os.R_OK)}


def remember_hardware(prefix: str, hardware: KnownHardware) -> None:
    write_sealed(prefix, FILE, hardware)
