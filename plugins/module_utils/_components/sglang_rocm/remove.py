"""Remove SGLang's wheels, and the link to its command."""

from __future__ import annotations

from pathlib import Path

from ..._base.files import link_target
from ..._python.layout import Layout
from ..._undo.outcome import Outcome
from ..._undo.remover import WheelRemover


class SglangRocmRemover(WheelRemover):
    def remove_from(self, site: Path, outcome: Outcome) -> None:
        command = site.parents[2] / "bin/sglang"
        if link_target(command) == str(Layout(str(site), self.name, "current").release / "bin/sglang"):
            outcome.discard(command)
        super().remove_from(site, outcome)
