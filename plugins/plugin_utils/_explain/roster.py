"""Which rank runs where, and whose an address is, as far as the log tells."""

from __future__ import annotations

import contextlib
import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple, TypeVar

from .line import Line

MOST_RANKS = 1 << 17
_INIT = re.compile(r" rank (\d{1,6}) nranks (\d{1,6}) cudaDev \d{1,3} (?:nvmlDev (\d{1,3}) )?")
_OWN_ADDRESS = re.compile(r"Bootstrap ?: Using (?:\[0\])?[\w.-]{1,20}:([\da-f.:]{3,45})")
_OWN_GID = re.compile(r"local ?(?:Gid|GID) ([\da-f.:]{3,45})")
_FIELD = re.compile(r"(time|host|rank) {6}: (\S{1,100})")
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Seat(NamedTuple):
    host: str
    gpu: str = ""


def keep(table: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    """No table grows with the log."""
    if len(table) < MOST_RANKS or key in table:
        table[key] = value


@lru_cache(4096)
def canonical(address: str) -> str:
    """A RoCE GID is the port's IP address."""
    with contextlib.suppress(ValueError):
        parsed = ipaddress.ip_address(address)
        return str(getattr(parsed, "ipv4_mapped", None) or parsed)
    return address


class Roster:
    TEXTS = (" - Init START", " - Init COMPLETE", "Bootstrap: Using", "Bootstrap : Using", "localGid ")
    TEXTS_OF_TORCHRUN = ("time      : ", "host      : ", "rank      : ", "exitcode  : ")

    def __init__(self) -> None:
        self.size = 0  # of the largest communicator, whose ranks are taken for the job's
        self.owners: dict[str, str] = {}  # hosts by address; empty for one that several have
        self._ranks: dict[tuple[str, str], int] = {}  # by host and pid
        self._seats: dict[int, Seat] = {}
        self._stated: dict[int, Seat] = {}  # from lines that have both the job's rank and a host
        self._tasks: dict[str, str] = {}
        self._split = False  # the largest communicators are several, so their ranks are not the job's
        self._failure: dict[str, str] = {}  # the entry of torchrun's summary that is being read

    def learn(self, line: Line) -> None:
        if line.gpu:
            self._from_nccl(line)
        elif field := _FIELD.match(line.message):
            self._failure[field[1]] = field[2]
        elif line.message.startswith("exitcode  : "):
            self._from_torchrun(line)
        if line.host and line.rank is not None:
            keep(self._stated, line.rank, Seat(line.host, line.gpu))
        if line.host and line.task and line.pid:
            keep(self._tasks, line.task, line.host)

    def _from_nccl(self, line: Line) -> None:
        if found := _INIT.search(line.message):
            rank, size, seat = int(found[1]), int(found[2]), Seat(line.host, found[3] or line.gpu)
            if size > self.size:
                self.size, self._ranks, self._seats, self._split = size, {}, {}, False
            if size == self.size and (line.host, line.pid) not in self._ranks:
                self._split |= self._seats.get(rank, seat) != seat
                keep(self._ranks, (line.host, line.pid), rank)
                keep(self._seats, rank, seat)
        elif found := _OWN_ADDRESS.search(line.message) or _OWN_GID.search(line.message):
            address = canonical(found[1])
            keep(self.owners, address, line.host if self.owners.get(address, line.host) == line.host else "")

    def _from_torchrun(self, line: Line) -> None:
        failure, self._failure = self._failure, {}
        if re.fullmatch(r"[0-9]{1,6}", failure.get("rank", "")):
            line.rank = int(failure["rank"])
        if re.fullmatch(r"(?!localhost)[\w.-]{1,100}", failure.get("host", "")):
            line.host = failure["host"]
        line.time = Line(line.file, line.number, failure.get("time", ""), "").time

    def rank_of(self, line: Line) -> int | None:
        return self.rank_at(line.host, line.pid) if line.rank is None else line.rank

    def rank_at(self, host: str, pid: str) -> int | None:
        return None if self._split else self._ranks.get((host, pid))

    def seat_of(self, rank: int | None) -> Seat:
        if rank is None:
            return Seat("")
        return (None if self._split else self._seats.get(rank)) or self._stated.get(rank, Seat(""))

    def host_of(self, line: Line) -> str:
        return line.host or self.seat_of(line.rank).host or self._tasks.get(line.task, "")

    def hosts(self) -> set[str]:
        return {seat.host for seat in (*self._seats.values(), *self._stated.values())}

    @property
    def job_size(self) -> int:
        return 0 if self._split else min(self.size, MOST_RANKS)
