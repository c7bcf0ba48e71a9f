"""Remove the files that give jobs their settings. It goes by their header, not by the receipt."""

from __future__ import annotations

from ..._base.files import read_text
from ..._undo.files import prefixes_in
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from .places import PROFILE, written, written_for_environment


class JobEnvRemover(Remover):
    def named_prefixes(self) -> list[str]:
        return prefixes_in(PROFILE, "/env.sh")

    def remove(self, removal: Removal) -> None:
        for path in reversed(
            written(removal.prefix) if removal.home == removal.prefix else written_for_environment(removal.home)
        ):
            if "# Written by gpufabric" in (read_text(path) or ""):
                removal.outcome.write(path, None)
