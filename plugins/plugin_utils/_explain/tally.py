"""What is kept of the logs while they stream past: a bounded sum for each rule."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TypeVar

from .line import Line, parse_line
from .progress import Progress
from .roster import Roster, keep
from .rules import Rule, rules
from .sieve import Sieve

SHOWN = 3
MOST_SOURCES = 1 << 14  # of one rule
_IGNORED = "Exception ignored "  # Python prints a traceback after it, and carries on
_ADDRESS = r"[\w.:%-]{1,100}"
_PEER = re.compile(
    rf"(?:peer|onnect to|PollConnect to) ({_ADDRESS})<|remote ?(?:Gids?|GID) ?([\da-f.:]{{3,45}})|\b(rlid[= ]\d{{1,5}})"
)
_Item = TypeVar("_Item")
_FAILURES = ("hardware", "cause", "ending", "either", "victim")


@dataclass
class Sightings:
    rule: Rule
    count: int = 0
    lines: list[Line] = field(default_factory=list)  # the earliest, each from another process
    hosts: set[str] = field(default_factory=set)
    ranks: set[int] = field(default_factory=set)
    processes: set[tuple[str, str]] = field(default_factory=set)  # whose rank a later line may tell
    peers: Counter[str] = field(default_factory=Counter)
    _files: set[str] = field(default_factory=set)

    def add(self, line: Line) -> None:
        self.count += 1
        if self.rule.peer and len(self.peers) < MOST_SOURCES:
            self.peers.update("".join(groups) for groups in _PEER.findall(line.message))
        new = [_added(self._files, line.file)]
        new.append(bool(line.host) and _added(self.hosts, line.host))
        if line.rank is not None:
            new.append(_added(self.ranks, line.rank))
        elif line.pid:
            new.append(_added(self.processes, (line.host, line.pid)))
        if any(new) or (self.rule.xid and all(line.message != shown.message for shown in self.lines)):
            self._show(line)

    def _show(self, line: Line) -> None:
        if self.rule.xid:  # a kernel's log goes far back, and the job's event is among its last
            self.lines = [line, *self.lines[: SHOWN - 1]]
            return
        at = next((at for at, shown in enumerate(self.lines) if line.precedes(shown)), len(self.lines))
        self.lines.insert(at, line)
        del self.lines[SHOWN:]


def _added(known: set[_Item], item: _Item) -> bool:
    if item in known or len(known) >= MOST_SOURCES:
        return False
    known.add(item)
    return True


class Tally:
    def __init__(self) -> None:
        self.seen: dict[str, Sightings] = {}
        self.roster, self.progress = Roster(), Progress()
        self._sieve = Sieve(_texts())
        self.cleared: set[str] = set()
        self.victims: dict[int, None] = {}  # ranks that have reported a failure
        self.strays: dict[object, Line] = {}  # errors that no rule knows, and that were their process's first
        self._failed: dict[object, None] = {}  # ranks; and files, for lines that name none
        self._ignoring: dict[object, None] = {}

    def read(self, file: str, blocks: Iterable[bytes]) -> None:
        for number, text, texts in self._sieve.lines(blocks):
            if texts := tuple(wanted for wanted in texts if wanted in text):
                self._take(parse_line(file, number, text), texts)

    def _take(self, line: Line, texts: tuple[str, ...]) -> None:
        self.roster.learn(line)
        if Progress.TEXTS[0] in texts:
            self.progress.learn(line)
        line.rank = self.roster.rank_of(line)
        process = (line.file, line.task) if line.rank is None else line.rank
        if _IGNORED in texts:
            keep(self._ignoring, process, None)
        clears, candidates = _rules_for(texts)
        self.cleared.update(clears)
        rule = next((rule for rule in candidates if rule.matches(line.message)), None)
        if rule and rule.role == "unknown":
            self._stray(process, line)
        elif rule:
            self._known(rule, process, line)

    def _known(self, rule: Rule, process: object, line: Line) -> None:
        if rule.id not in self.seen:
            self.seen[rule.id] = Sightings(rule)
        self.seen[rule.id].add(line)
        if rule.role in _FAILURES:
            keep(self._failed, process, None)
            keep(self._failed, (line.file, line.task), None)
            if line.rank is not None:
                keep(self.victims, line.rank, None)
            # torch gives NCCL's own words after its exception. And a rank that went on had caught its error.
            went_on = rule.id == "collective_timeout" and line.rank is not None
            if process in self.strays and (went_on or "NCCL" in self.strays[process].message):
                del self.strays[process]

    def _stray(self, process: object, line: Line) -> None:
        if process in self._ignoring:
            del self._ignoring[process]
        elif not line.calm and process not in self._failed and len(self.strays) < 1000:
            self.strays.setdefault(process, line)


@cache
def _texts() -> list[str]:
    of_rules = (text for rule in rules().values() for text in (*rule.text, rule.cleared_by) if text)
    return [*of_rules, *Roster.TEXTS, *Roster.TEXTS_OF_TORCHRUN, *Progress.TEXTS, _IGNORED]


@lru_cache(1024)
def _rules_for(texts: tuple[str, ...]) -> tuple[list[str], list[Rule]]:
    """Those that a line with these texts clears, and those that it may match."""
    every = rules().values()
    return [rule.id for rule in every if rule.cleared_by in texts], [rule for rule in every if {*rule.text} & {*texts}]
