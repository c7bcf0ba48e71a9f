"""Install gpufabric-health. A new program takes the old one's place only once it has run: it may be Slurm's Prolog."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Mapping

from ..._base.files import flush, remove, trusted_folder
from ..._base.health_command import VERDICTS
from ..._base.problem import Problem
from ..._base.process import run
from ..._runtime.changes import Changes, system_python
from ..._runtime.context import Context
from ..._runtime.records import ModuleResult
from .places import SETTINGS, program_path
from .program import build, installed_sources, sources, textfile_of
from .timer import remove_timer, start_timer

_MODE = 0o755


def ensure_health_check(context: Context, settings: Mapping[str, object], main_module: str) -> ModuleResult:
    changes, path = Changes(context), program_path(context.prefix)
    first_line = f"#!{system_python()} -IS\n".encode()
    before, wanted = installed_sources(path), sources(main_module, settings)
    whole = before == wanted and path.read_bytes().startswith(first_line) and path.stat().st_mode & 0o777 == _MODE
    if not whole and changes.note(path, before.get(SETTINGS, b"").decode(), wanted[SETTINGS].decode()):
        trusted_folder(context.prefix)
        trusted_folder(str(path.parent))
        _switch(path, build(first_line, wanted))
    if textfile := textfile_of(wanted):
        if not context.check_mode:
            Path(textfile).parent.mkdir(parents=True, exist_ok=True)
        start_timer(changes)
    else:
        remove_timer(changes)
    if (old := textfile_of(before)) and old != textfile:
        changes.write(Path(old), None)  # or Prometheus would show its last result for ever
    return changes.result()


def _switch(path: Path, program: bytes) -> None:
    staged = path.with_name(f".{path.name}.new")
    try:
        staged.write_bytes(program)
        staged.chmod(_MODE)
        flush(staged)
        outcome = run([str(staged), "--timeout=120"], timeout=150)
        if outcome.rc not in range(len(VERDICTS)) or not outcome.stdout.startswith(VERDICTS[outcome.rc]):
            remedy = f"{system_python()} must be Python 3.8 or later, and {path.parent} must not be mounted noexec."
            raise Problem("health_check_failed", "gpufabric-health does not run", outcome.last_line, remedy)
        os.replace(staged, path)
        flush(path.parent)
    finally:
        remove(staged)
