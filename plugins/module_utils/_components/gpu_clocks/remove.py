"""Put the clocks back, and remove what sets them at boot. It goes by the files, not by the receipt."""

from __future__ import annotations

from pathlib import Path

from ..._runtime.changes import UNITS
from ..._undo.files import prefixes_in
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from .boot import UNIT, remove_boot_program
from .restore import BEFORE, RECORD, restore_clocks


class GpuClocksRemover(Remover):
    def named_prefixes(self) -> list[str]:
        return prefixes_in(UNITS / UNIT, "/libexec/")

    def remove(self, removal: Removal) -> None:
        outcome, notes = removal.outcome, [Path(removal.prefix, name) for name in (BEFORE, RECORD)]
        remove_boot_program(outcome)
        restore_clocks(outcome)
        outcome.discard(*notes)
        outcome.tidy(notes[0].parent)
