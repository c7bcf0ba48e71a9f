"""Read a build's log for a person."""

from __future__ import annotations

import os
import re
from collections import deque
from pathlib import Path
from typing import Callable, Iterable

CONTEXT_LINES = 4
LONGEST_LINE = 300
# What a compiler, a linker, CMake or Python says first; not what pip and ninja say of them afterwards.
_CAUSE = re.compile(
    r"\berror( #\S+)?: |\bfatal( error)? *: |undefined reference|multiple definition|cannot find -l|CMake Error"
    r"|^\s*[\w.]*(Error|Exception)(:|$)|No space left|Killed\b"
)
_WRAPPER = re.compile(r"subprocess-exited-with-error|^\s*warning|^\s*\[\d+/\d+\]|^\s*\$ ", re.IGNORECASE)


def log_of(prefix: Path, artifact: str) -> Path:
    return prefix / "logs" / f"{artifact}.log"


def built_here(prefix: str) -> list[str]:
    """The components that this node has compiled, and so may have in its compiler cache."""
    return sorted({log.stem.rpartition("-")[0] for log in Path(prefix).glob("logs/*-*.log")})


def first_error(lines: Iterable[str]) -> str:
    """The first real error with the lines after it, or else the end of the log."""
    end: deque[str] = deque(maxlen=CONTEXT_LINES + 1)
    cause: list[str] = []
    for line in filter(str.strip, lines):
        end.append(line.strip()[:LONGEST_LINE])
        if cause or (_CAUSE.search(line) and not _WRAPPER.search(line)):
            cause.append(end[-1])
        if len(cause) > CONTEXT_LINES:
            break
    return "\n".join(cause or end)


def last_line(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - 20_000))
        lines = stream.read().decode("utf-8", "replace").strip().splitlines()
    return lines[-1].strip()[:LONGEST_LINE] if lines else ""


def scrub_log(log: Path, scrub: Callable[[str], str]) -> None:
    """Until this has run, only root can read the log."""
    clean = log.with_suffix(".clean")
    with log.open(encoding="utf-8", errors="replace") as source, clean.open("w", encoding="utf-8") as target:
        target.writelines(map(scrub, source))
    os.replace(clean, log)
