"""What has changed since the last import that worked, in words. It runs as the job's user."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from ..._base.files import read_text

if TYPE_CHECKING:
    from ..._python.login_probe import Fingerprint

MOST_LINES = 10
_PROFILES = ("/etc/environment", "/etc/profile", "/etc/profile.d/*", "~/.bash_profile", "~/.profile", "~/.bashrc")


def changes_since(last: Fingerprint | None, now: Fingerprint, error: str) -> list[str]:
    """The likeliest cause first. Without an earlier import, only what overrides the environment's own files."""
    lines = list(_variables(last["variables"] if last else {}, now["variables"]))
    if preloaded := (read_text(Path("/etc/ld.so.preload")) or "").split():
        lines.append(f"/etc/ld.so.preload has {' '.join(preloaded)}")
    if last:
        packages, files = list(_packages(last["packages"], now["packages"])), list(_files(last["files"], now["files"]))
        lines += [*sorted(packages, key=lambda line: "nvidia" not in line)[:5], *_by_relevance(files, error)]
    return [line[:300] for line in lines[:MOST_LINES]]


def why_first(origin: str, now: Fingerprint) -> str:
    """Of a copy that shadows ours: its path, and what puts it on the search path."""
    folder = os.path.dirname(os.path.dirname(origin) if origin.endswith("/__init__.py") else origin)
    if folder in now["variables"].get("PYTHONPATH", "").split(":"):
        return f"{origin}, through PYTHONPATH{_set_in('PYTHONPATH')}"
    for path in (path for path in now["folders"] if path.endswith(".pth")):
        lines = (read_text(Path(path)) or "").splitlines()
        if any(
            folder in line or os.path.normpath(Path(path).parent / line.strip()) == folder
            for line in lines
            if line.strip()
        ):
            return f"{origin}, through {path}"
    return origin


def _variables(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for name in sorted({*before, *now}):
        if before.get(name) != now.get(name) and (name in before or name.startswith(("LD_", "PYTHON"))):
            yield f"{name} is {now[name]}{_set_in(name)}" if name in now else f"{name} is no longer {before[name]}"


def _set_in(variable: str) -> str:
    paths = (path for pattern in _PROFILES for path in sorted(glob.glob(os.path.expanduser(pattern))))
    setting = [path for path in paths if re.search(rf"(?m)^[^#\n]*\b{variable}=", read_text(Path(path)) or "")]
    return f" (see {', '.join(setting)})" if setting else ""


def _packages(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for name in sorted({*before, *now}):
        if name not in now:
            yield f"the package {name} {before[name]} was removed"
        elif name not in before:
            yield f"the package {name} {now[name]} was installed"
        elif before[name] != now[name]:
            yield f"the package {name} changed from {before[name]} to {now[name]}"


def _files(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for path, state in now.items():
        if state != before.get(path) and not os.path.isdir(path):
            yield f"{path} {'has changed' if state else 'is missing'}"


def _by_relevance(lines: list[str], error: str) -> list[str]:
    return sorted(lines, key=lambda line: (os.path.basename(line.split()[0]) not in error, ".so" not in line, line))
