"""Remove AITER's wheel, and the record of its warm-up."""

from __future__ import annotations

from ..._undo.removal import Removal
from ..._undo.remover import WheelRemover
from .jit import warmup_record


class AiterRemover(WheelRemover):
    def remove(self, removal: Removal) -> None:
        super().remove(removal)
        record = warmup_record(removal.home)
        removal.outcome.discard(record)
        removal.outcome.tidy(record.parent)
