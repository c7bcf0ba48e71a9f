"""How far each rank came in each process group, from torch's watchdog and its flight recorder."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .dumps import Collective, Dump
from .line import Line
from .roster import MOST_RANKS, keep

MOST_NAMED = 64
_GROUP = re.compile(r"\[PG (?:ID \d{1,6} PG GUID )?(\w{1,64})")
_COUNTS = re.compile(r"ast enqueued (?:NCCL )?work: (-?\d{1,18}), last completed (?:NCCL )?work: (-?\d{1,18})")
# In the others, each rank may rightly give another size.
_SAME_SIZE = ("all_reduce", "broadcast", "reduce", "_all_gather_base", "_reduce_scatter_base")


class Position(NamedTuple):
    entered: int
    completed: int
    place: str  # a file, or a line of one


@dataclass
class Callers:
    """The ranks that made one call."""

    place: str
    count: int = 0
    ranks: list[int] = field(default_factory=list)


class Lag(NamedTuple):
    ranks: list[int]
    evidence: list[str]


class Progress:
    TEXTS = ("ast enqueued ",)

    def __init__(self) -> None:
        self._positions: dict[tuple[str, int], Position] = {}
        self._calls: dict[tuple[str, int, str], Callers] = {}  # by group, sequence number and what was called
        self._members: set[int] = set()
        self._dumped: set[int] = set()

    def learn(self, line: Line) -> None:
        if line.rank is not None and (counts := _COUNTS.search(line.message)):
            group = _GROUP.search(line.message)
            position = Position(int(counts[1]), int(counts[2]), f"{line.file}:{line.number}")
            keep(self._positions, (group[1] if group else "0", line.rank), position)

    def add(self, file: str, rank: int, dump: Dump) -> None:
        if not self._dumped:  # the default group has every rank, and is in every dump
            ranks = dump["pg_config"]["0"]["ranks"] if "0" in dump["pg_config"] else ""
            self._members = {int(found[0]) for found in re.finditer(r"\d{1,6}", ranks[: 8 * MOST_RANKS])}
        repeated = rank in self._dumped  # as JSON and as a pickle
        self._dumped.add(rank)
        own = {"0": Position(0, 0, file)} if not dump["entries"] else {}
        is_watched = any(entry.get("retired") for entry in dump["entries"])
        for entry in dump["entries"]:
            if entry.get("is_p2p") or "coalesced" in entry["profiling_name"]:
                continue
            group, number = _group_of(entry), entry["collective_seq_id"]
            entered, completed, _file = own.get(group, Position(0, 0, file))
            # An abort ends the queued kernels too, and the dump then calls them completed.
            is_done = entry["state"] == "completed" and (entry.get("retired") or not is_watched)
            own[group] = Position(number, number if is_done else completed, file)
            if number > entered and not repeated:
                self._count_call((group, number, _call(entry)), rank, file)
        for group, position in own.items():
            keep(self._positions, (group, rank), max(position, self._positions.get((group, rank), position)))

    def _count_call(self, key: tuple[str, int, str], rank: int, file: str) -> None:
        callers = self._calls.get(key) or Callers(file)
        keep(self._calls, key, callers)
        callers.count += 1
        if len(callers.ranks) < 4:
            callers.ranks.append(rank)

    def mismatch(self) -> Lag | None:
        """The first collective that the ranks called in different ways, and the ranks in the minority."""
        ways: dict[tuple[int, str], list[tuple[str, Callers]]] = defaultdict(list)
        for (group, number, call), callers in self._calls.items():
            ways[number, group].append((call, callers))
        if not (differing := [key for key, calls in ways.items() if len(calls) > 1]):
            return None
        number, group = min(differing)
        calls = sorted(ways[number, group], key=lambda way: way[1].count)
        odd = [way for way in calls if way[1].count < calls[-1][1].count] or calls
        evidence = [
            f"{callers.place}: as collective {number} of group {group}, rank {callers.ranks[0]}"
            f"{f' and {callers.count - 1} more' if callers.count > 1 else ''} called {call}"
            for call, callers in calls[-4:]
        ]
        return Lag(sorted(rank for _call, callers in odd[:MOST_NAMED] for rank in callers.ranks), evidence)

    def waiting(self) -> set[int]:
        return {rank for (_group, rank), at in self._positions.items() if at.entered > max(at.completed, 0)}

    def first_wait(self) -> list[str]:
        return [
            f"{at.place}: rank {rank} waits in collective {at.entered} of group {group}"
            for (group, rank), at in self._positions.items()
            if at.entered > max(at.completed, 0)
        ][:1]

    def behind(self) -> Lag | None:
        """A rank that is late because it waits in another collective is a victim itself, unless all are."""
        found, waiting = list(self._late()), self.waiting()
        found = [late for late in found if late[0] not in waiting] or found
        if not found:
            return None
        return Lag(
            sorted({rank for rank, _own, _other in found}), [*(own for _rank, own, _other in found[:3]), found[0][2]]
        )

    def _late(self) -> Iterator[tuple[int, str, str]]:
        groups: dict[str, dict[int, Position]] = defaultdict(dict)
        for (group, rank), position in self._positions.items():
            groups[group][rank] = position
        for group, ranks in groups.items():
            # Ranks queue ahead by different amounts, so only the first collective that nobody completed counts.
            awaited = max(0, *(at.completed for at in ranks.values())) + 1
            if ahead := [rank for rank, at in ranks.items() if at.entered >= awaited]:
                other = f"{ranks[ahead[0]].place}: rank {ahead[0]} waits in collective {awaited} of group {group}"
                for rank, at in ranks.items():
                    if at.entered < awaited:
                        own = f"{at.place}: rank {rank} entered only {max(at.entered, 0)} collectives of group {group}"
                        yield rank, own, other

    def ranks(self) -> set[int]:
        """Those that have told where they are."""
        return self._dumped | {rank for _group, rank in self._positions}

    @property
    def job_size(self) -> int:
        return len(self._members)


def _group_of(entry: Collective) -> str:
    group = entry["process_group"]
    return group[0][:64] if isinstance(group, list | tuple) and group and isinstance(group[0], str) else "0"


def _call(entry: Collective) -> str:
    name = entry["profiling_name"].rpartition(":")[2][:60]
    if name not in _SAME_SIZE:
        return name
    sizes = [size[:8] for size in entry.get("input_sizes", [])[:1]]
    count = math.prod(sizes[0]) if sizes else 0
    return f"{name} on {count} values of {''.join(entry.get('input_dtypes', [])[:1])[:20] or 'any type'}"
