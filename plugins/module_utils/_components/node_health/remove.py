"""Remove the health check, its timer and its metrics."""

from __future__ import annotations

import re
from pathlib import Path

from ..._base.files import read_text
from ..._base.health_command import PROGRAM
from ..._base.problem import Problem
from ..._facts.busy import SLURM_FOLDERS
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from .places import program_path
from .program import installed_sources, textfile_of
from .timer import remove_timer


class NodeHealthRemover(Remover):
    def remove(self, removal: Removal) -> None:
        outcome, program = removal.outcome, program_path(removal.prefix)
        for conf in (Path(folder, "slurm.conf") for folder in SLURM_FOLDERS if program.exists()):
            if line := re.search(rf"(?im)^\s*(Prolog|Epilog)\s*=\W*{re.escape(str(program))}", read_text(conf) or ""):
                summary = f"Slurm would drain the node at its next job, because {PROGRAM} is its {line[1]}"
                remedy = "Take that line out, run scontrol reconfigure, and run again."
                raise Problem("health_check_in_use", summary, f"{conf} has {line[0].strip()}", remedy)
        remove_timer(outcome)
        if textfile := textfile_of(installed_sources(program)):
            outcome.write(Path(textfile), None)
        outcome.discard(program, program.with_name(f".{PROGRAM}.new"))
        outcome.tidy(program.parent)
