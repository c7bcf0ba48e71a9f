"""Who is in the mesh. Nodes keep the rosters; a run sees some of the nodes, and must drop nobody."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._base.files import read_json, write_atomically
from ...module_utils._components.ssh_mesh.roster import Roster, digest, is_valid

MOST_KNOWN = 20


class Rosters:
    """Rosters by digest, kept for the run in a folder, or in memory without one."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._loaded: dict[str, Roster] = {}

    def known(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("[!.]*"))[:MOST_KNOWN] if self._folder else []

    def path(self, name: str) -> str:
        return str(self._folder / name) if self._folder else name

    def put(self, roster: Roster) -> str:
        name = digest(roster)
        self._loaded[name] = roster
        if self._folder and not (self._folder / name).exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / name, json.dumps(roster))
        return name

    def get(self, name: str) -> Roster:
        """Only its valid entries. The name is a node's word, so it may be anything."""
        stored = read_json(self._folder / name) if self._folder and name.isalnum() else self._loaded.get(name)
        return {member: entry for member, entry in (stored or {}).items() if is_valid(member, entry)}


def fleet_roster(held: Iterable[tuple[Roster, int]], present: Mapping[str, Any], removed: set[str]) -> Roster:
    """held has each distinct roster with the number of nodes that hold it; present has the run's nodes' own entries.

    Of a node outside the run, only what most holders say is passed on, so that one node cannot plant or evict a member.
    """
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    latest: Roster = {}
    holders = 0
    for roster, count in held:
        holders += count if roster else 0
        for name, entry in roster.items():
            votes[name][json.dumps(entry, sort_keys=True)] += count
            if name not in latest or entry["serial"] > latest[name]["serial"]:
                latest[name] = entry
    agreed = {name: tally.most_common(1)[0] for name, tally in votes.items()}
    fleet = {name: json.loads(entry) for name, (entry, count) in agreed.items() if 2 * count > holders}
    for name, now in {**present, **{name: {"removed": True} for name in removed if name in latest}}.items():
        serial = latest.get(name, {}).get("serial", 0)
        unchanged = latest.get(name) == {**now, "serial": serial}
        fleet[name] = {**now, "serial": serial if unchanged else serial + 1}
    return fleet


def merged(own: Roster, fleet: Roster) -> Roster:
    newer = {name: entry for name, entry in own.items() if entry["serial"] > fleet.get(name, {}).get("serial", 0)}
    return {**fleet, **newer}
