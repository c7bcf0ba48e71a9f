"""Which file the loader has chosen for a GPU library."""

from __future__ import annotations

import contextlib


def loaded_path(name: str) -> str | None:
    with contextlib.suppress(OSError), open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        for line in maps:
            if f"/{name}" in line:
                return line[line.index("/") :].strip()
    return None
