"""Turn what was seen into suspects: each a rule, with its place and its evidence."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...module_utils._gpu.xid import ADVICE, parse_xid
from .._config.hostlist import compress
from .line import Line
from .nodes import Nodes
from .progress import Lag
from .roster import canonical
from .rules import Role, Rule, rules
from .tally import SHOWN, Sightings, Tally

LONGEST_LIST = 120
_NIC = re.compile(
    r"\b(?:mlx\d_(?:bond_)?\d{1,3}|bnxt_re\d{1,3}|(?:ionic|efa|irdma|erdma)_?\d{1,3}|(?:rdmap|ibp|rocep)\d\w{1,12})\b"
)


@dataclass
class Suspect:
    rule: Rule
    role: Role
    evidence: list[str]
    first: Line | None = None
    hosts: list[str] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    peers: list[str] = field(default_factory=list)  # the most blamed first
    gpu: str = ""
    nic: str = ""
    detail: str = ""
    remedy: str = ""  # comes before the rule's
    confirmed: bool = False

    def place(self) -> str:
        ranks = f"rank{'s' * (len(self.ranks) > 1)} {_ranges(self.ranks)}" if self.ranks else ""
        parts = [" on ".join(filter(None, (ranks, _cut(compress(self.hosts)) if self.hosts else "")))]
        if len(self.hosts) <= 1:
            parts += [self.gpu if len(self.ranks) <= 1 else "", self.nic]
        parts.append(f"with the peer {self.peers[0]}" if self.peers else "")
        return ", ".join(filter(None, parts))


class Suspects:
    def __init__(self, tally: Tally, nodes: Nodes) -> None:
        self._tally, self._roster, self._nodes = tally, tally.roster, nodes

    def of_rules(self) -> Iterator[Suspect]:
        yield from (self._sighted(seen) for name, seen in self._tally.seen.items() if name not in self._tally.cleared)
        if mismatch := self._tally.progress.mismatch():
            yield self._of_ranks("collective_mismatch", mismatch)
        # torch repeats NCCL's error as an exception, often with nothing to tie the two lines together.
        known = any(seen.rule.role in ("cause", "either") for seen in self._tally.seen.values())
        if strays := [line for line in self._tally.strays.values() if not (known and "NCCL" in line.message.upper())]:
            seen = Sightings(rules()["unknown_failure"])
            for line in strays:
                seen.add(line)
            # Ranks that fail in another way are no part of the first error.
            alike = Sightings(seen.rule)
            for line in (line for line in strays if line.message[:40] == seen.lines[0].message[:40]):
                alike.add(line)
            yield self._sighted(alike)

    def absent(self, victims: list[Suspect]) -> Suspect | None:
        """The ranks that the others waited for."""
        progress = self._tally.progress
        behind, silent = progress.behind(), self._silent(victims)
        # When a rank dies, its peers stop at different collectives.
        if silent and (not behind or progress.waiting().issuperset(behind.ranks)):
            return self._of_ranks("rank_silent", silent)
        return self._of_ranks("rank_behind", behind) if behind else None

    def _silent(self, victims: list[Suspect]) -> Lag | None:
        progress = self._tally.progress
        if waiter := next((victim for victim in victims if victim.rule.id == "waited_for_rank_0"), None):
            return None if 0 in self._tally.victims else Lag([0], waiter.evidence[:1])
        if not victims and not progress.waiting():
            return None
        heard = {*self._tally.victims, *progress.ranks()}
        size = max(self._roster.job_size, progress.job_size)
        silent = sorted(set(range(size or min(max(heard, default=0), 2 * len(heard) + 1))) - heard)
        # Where most are silent, logs are missing. With no size, a half is too many: it may be just another node's.
        if not silent or len(silent) > len(heard) - (not size):
            return None
        evidence = victims[0].evidence[:1] if victims else progress.first_wait()
        told = f"{len(heard)} of the job's {size} ranks" if size else f"{len(heard)} other ranks"
        return Lag(silent, [*evidence, f"{told} reported a failure or left a dump"])

    def name_of(self, alias: str) -> str:
        owner = self._roster.owners.get(canonical(alias)) or alias
        return self._nodes.name_of(owner) or canonical(owner)

    def _hosts(self, names: Iterable[str]) -> list[str]:
        return sorted({self.name_of(name) for name in set(names) if name})

    def _of_ranks(self, name: str, lag: Lag) -> Suspect:
        rule, seats = rules()[name], [self._roster.seat_of(rank) for rank in lag.ranks]
        gpu = seats[0].gpu and f"GPU {seats[0].gpu}"
        return Suspect(
            rule, rule.role, lag.evidence, None, self._hosts(seat.host for seat in seats), lag.ranks, gpu=gpu
        )

    def _sighted(self, seen: Sightings) -> Suspect:
        first, roster = seen.lines[0], self._roster
        evidence = [f"{line.file}:{line.number}: {line.text.strip()}" for line in seen.lines[:SHOWN]]
        if more := seen.count - len(evidence):
            evidence.append(f"and {more} more such line{'s' * (more > 1)}")
        # A rank's seat may be in a file that was read later.
        ranks = seen.ranks | {rank for process in seen.processes if (rank := roster.rank_at(*process)) is not None}
        hosts = self._hosts(
            [*seen.hosts, *(roster.seat_of(rank).host for rank in ranks), *map(roster.host_of, seen.lines)]
        )
        gpu = roster.seat_of(roster.rank_of(first)).gpu or first.gpu
        suspect = Suspect(seen.rule, seen.rule.role, evidence, first, hosts, sorted(ranks), self._peers(seen))
        suspect.gpu, suspect.nic = gpu and f"GPU {gpu}", nic[0] if (nic := _NIC.search(first.message)) else ""
        if seen.rule.xid and (event := parse_xid(first.message)):
            own = self._hosts([first.host])
            index = self._nodes.gpu_at(own[0], event.slot) if own else ""
            suspect.gpu = f"GPU {index} at {event.slot}" if index else f"PCI address {event.slot}"
            suspect.detail = f"{event.kind} {event.code}"
            suspect.remedy = f"NVIDIA's advice for {suspect.detail}: {ADVICE[event.action]}."
        return suspect

    def _peers(self, seen: Sightings) -> list[str]:
        blamed: Counter[str] = Counter()
        for address, count in seen.peers.items():
            if not address.startswith(("localhost", "127.")):
                blamed[self.name_of(re.sub("^rlid.", "LID ", address))] += count
        # A name tells more than an address.
        named = [peer for peer, _count in blamed.most_common() if not is_address(peer)]
        return named or [peer for peer, _count in blamed.most_common()]


def is_address(name: str) -> bool:
    return bool(re.fullmatch(r"[\d.]{1,15}|LID \d{1,5}", name)) or ":" in name


def _ranges(ranks: list[int]) -> str:
    text = compress(f"r{rank}" for rank in ranks)
    return _cut(text.replace("r", "").replace("[", "").replace("]", ""))


def _cut(names: str) -> str:
    return names if len(names) <= LONGEST_LIST else f"{names[:LONGEST_LIST]}..."
