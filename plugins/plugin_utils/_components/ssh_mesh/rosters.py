"""Who is in the mesh. Nodes keep the rosters; a run sees some of the nodes, and must drop nobody."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ....module_utils._components.ssh_mesh.roster import Roster, digest, is_valid
from ..._model.resolver import Documents


def store_roster(documents: Documents, roster: Mapping[str, object]) -> str:
    name = digest(roster)
    documents.put(name, roster)
    return name


def stored_roster(documents: Documents, name: str) -> Roster:
    """Only its valid entries."""
    stored = documents.get(name)
    return (
        {member: entry for member, entry in stored.items() if is_valid(member, entry)}
        if isinstance(stored, dict)
        else {}
    )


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
        serial = latest[name]["serial"] if name in latest else 0
        unchanged = latest.get(name) == {**now, "serial": serial}
        fleet[name] = {**now, "serial": serial if unchanged else serial + 1}
    return fleet


def merged(own: Roster, fleet: Roster) -> Roster:
    newer = {name: entry for name, entry in own.items() if name not in fleet or entry["serial"] > fleet[name]["serial"]}
    return {**fleet, **newer}
