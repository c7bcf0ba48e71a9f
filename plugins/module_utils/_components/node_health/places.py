"""Where the health check's files are."""

from __future__ import annotations

from pathlib import Path

from ..._base.health_command import PROGRAM

SERVICE, TIMER = f"{PROGRAM}.service", f"{PROGRAM}.timer"
TIMERS_TARGET = "timers.target"
SETTINGS = "settings.json"  # in the program, which is a zip


def program_path(prefix: str) -> Path:
    return Path(prefix, "bin", PROGRAM)
