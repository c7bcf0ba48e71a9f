"""What dpkg has installed, read from its database without starting a program."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Iterable

from ..._base.files import read_text

DATABASE = Path("/var/lib/dpkg")
_FIELD = re.compile(r"\n(Package|Architecture|Status|Version|Config-Version): (.*)")  # ^ would be tried at each letter
_CONFIGURED = ("installed", "triggers-pending", "triggers-awaited")
_UNFINISHED = ("half-installed", "unpacked", "half-configured")
# Images leave documentation and state out, and configuration is the user's to delete.
_OPTIONAL = ("/usr/share/", "/etc/", "/var/")


def installed_versions() -> dict[str, str]:
    """Packages that are unpacked and configured, held ones included."""
    return {record["Package"]: record.get("Version", "") for record in _records(_CONFIGURED)}


def unfinished_packages() -> dict[str, bool]:
    """Those that dpkg has left part way. True for one that was in place, and was only running its trigger."""
    return {record["Package"]: _in_trigger(record) for record in _records(_UNFINISHED)}


def pending_triggers() -> list[str]:
    return [record["Package"] for record in _records(("triggers-pending",))]


def held_packages() -> set[str]:
    records = _records((*_CONFIGURED, *_UNFINISHED, "not-installed", "config-files"))
    return {record["Package"] for record in records if record["Status"].startswith("hold ")}


def was_interrupted() -> bool:
    """Also true while dpkg is at work."""
    return bool(_journal())


def _in_trigger(record: dict[str, str]) -> bool:
    name = record["Package"]
    lists = (DATABASE / "info" / f"{stem}.triggers" for stem in (name, f"{name}:{record.get('Architecture')}"))
    return (
        record["Status"] == "install ok half-configured"
        and record.get("Config-Version") == record.get("Version")
        and any(re.search(r"^\s*interest", read_text(path) or "", re.MULTILINE) for path in lists)
    )


def _journal() -> list[Path]:
    """The changes that dpkg has not yet merged into its status file."""
    return sorted((DATABASE / "updates").glob("[0-9]*"))


def _records(states: tuple[str, ...]) -> list[dict[str, str]]:
    texts = (read_text(path) or "" for path in (DATABASE / "status", *_journal()))
    records = (record for text in texts for record in _parsed(text))
    latest = {(record["Package"], record.get("Architecture")): record for record in records if "Package" in record}
    # A new package's first entry may lack the architecture.
    named = {name for name, architecture in latest if architecture}
    current = (record for (name, architecture), record in latest.items() if architecture or name not in named)
    return [record for record in current if record.get("Status", "").rpartition(" ")[2] in states]


@lru_cache(maxsize=1)
def _parsed(text: str) -> list[dict[str, str]]:
    """Each receipt with packages asks anew, and mostly of the same text."""
    return [dict(_FIELD.findall(f"\n{record}")) for record in text.split("\n\n")]


def lost_files(packages: Iterable[str]) -> dict[str, str]:
    """For each installed package that has lost a file, the first such file."""
    wanted, lost = set(packages), {}
    for name in os.listdir(DATABASE / "info") if wanted else ():
        package = name[: -len(".list")].partition(":")[0]
        if name.endswith(".list") and package in wanted:
            paths = (DATABASE / "info" / name).read_text(encoding="utf-8", errors="surrogateescape").splitlines()
            missing = next((p for p in paths if not p.startswith(_OPTIONAL) and not os.path.lexists(p)), None)
            if missing:
                lost[package] = missing
    return lost
