"""One line of a log: who printed it and when, by the prefixes that launchers and libraries stack on it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property

MOST_PREFIXES = 10
YEAR = 366 * 86400
_NAME = r"[A-Za-z0-9][\w.-]{0,99}"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_STAMP = rf"(?:\d{{4}}-\d\d-\d\d[T ]|[A-Z][a-z]{{2}} [ \d]\d ){_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
# A group's name up to its underscore says what it tells.
_PREFIXES = (
    r"\[rank(?P<rank_torch>\d{1,6})\]:",
    r"\[[a-z_]{1,30}\d{1,4}\]:",  # torchrun --tee: the role and the local rank
    rf"\[?(?P<level_torch>[IWEF])\d{{4}} {_CLOCK} [^\]]{{1,200}}\]",
    r"(?P<task_srun>\d{1,6}):(?= |$)",  # often a whole node's torchrun, so it is no rank
    r"\[(?:\d{1,10}|[\w.@-]{1,120}),(?P<rank_mpirun>\d{1,6})\] ?<std(?:out|err)>:",
    r"\[(?P<rank_horovod>\d{1,6})\]<std(?:out|err)>:",
    r"\([^()]{0,100}?(?:rank=(?P<rank_vllm>\d{1,6}) )?pid=\d{1,8}(?:, ip=(?P<host_ray>[\d.]{7,15}))?\)",
    rf"(?P<level_vllm>[A-Z]{{4,8}}) \d\d-\d\d {_CLOCK} \[?[\w./-]{{1,100}}:\d{{1,6}}\]",
    rf"\[pod/(?P<host_kubectl>{_NAME})/{_NAME}\]",
    rf"{_STAMP} (?P<host_syslog>{_NAME}) (?:kernel|[\w.-]{{1,40}}\[\d{{1,8}}\]):",
    rf"\[?{_STAMP}\]?(?: std(?:out|err) [FP])?",
    rf"\[(?: {{0,6}}\d{{1,10}}\.\d{{6}}|[A-Z][a-z]{{2}} {_STAMP} \d{{4}})\]",  # dmesg, and UCX's time
    rf"\[(?P<host_ucx>{_NAME}):(?P<pid_ucx>\d{{1,8}})[ :\d]{{0,30}}\]",
    r"(?P<host_pdsh>[a-z][a-z0-9.-]{0,60}\d|[\d.]{7,15}):(?= )",
)
_PREFIX = re.compile(rf"[ \t\ufeff\ufffd]{{0,8}}(?:{'|'.join(_PREFIXES)})")
# Searched for, since NCCL writes into the middle of other lines. The number in brackets is no rank.
_NCCL = re.compile(rf"(?<![\w.-])({_NAME}):(\d{{1,8}}):\d{{1,8}} \[(\d{{1,3}})\] ")
_SAID_RANK = re.compile(r"\[Rank (\d{1,6})\]|\(default_pg\) Rank (\d{1,6})\]|process rank (\d{1,6}) with PID")
_SAID_HOST = re.compile(
    rf"srun: error: ({_NAME}): tasks? | on node ({_NAME}) exited|\*\*\* \w{{3,4}} [\d.]{{1,30}} ON ({_NAME})"
)
_TIME = re.compile(rf"(?:(\d\d)-?(\d\d)|({'|'.join(_MONTHS)}) ([ \d]\d))[T _](\d\d):(\d\d):(\d\d)")


@dataclass
class Line:
    file: str
    number: int
    text: str
    message: str  # without the prefixes
    host: str = ""
    pid: str = ""
    rank: int | None = None
    task: str = ""
    gpu: str = ""
    calm: bool = False  # its logger calls it less than an error

    @cached_property
    def time(self) -> int | None:
        """Seconds into the year, which most stamps leave out. The innermost stamp is the printer's own."""
        stamps = _TIME.findall(self.text, 0, len(self.text) - len(self.message) + 120)
        if not stamps:
            return None
        month, day, name, day_of_name, hours, minutes, seconds = stamps[-1]
        try:
            when = date(2000, int(month) if month else _MONTHS.index(name) + 1, int(day or day_of_name))
        except ValueError:
            return None
        return (when - date(2000, 1, 1)).days * 86400 + int(hours) * 3600 + int(minutes) * 60 + int(seconds)

    def seconds_after(self, other: Line) -> int | None:
        if self.time is None or other.time is None:
            return None
        return (self.time - other.time + YEAR // 2) % YEAR - YEAR // 2

    def precedes(self, other: Line) -> bool:
        """False also where it cannot be told."""
        if gap := self.seconds_after(other):
            return gap < 0
        return self.file == other.file and self.number < other.number


def parse_line(file: str, number: int, text: str) -> Line:
    told: dict[str, str] = {}
    end = 0
    for _prefix in range(MOST_PREFIXES):
        if not (found := _PREFIX.match(text, end)):
            break
        end = found.end()
        if found.lastgroup:
            told[found.lastgroup.partition("_")[0]] = found[found.lastgroup]
            if found.lastgroup == "pid_ucx":
                told["host"] = found["host_ucx"]
    message = text[end:].strip(" \t\ufeff\ufffd")
    if "NCCL WARN" in message or "NCCL INFO" in message:
        if own := _NCCL.search(text):
            told["host"], told["pid"], told["gpu"] = own.groups()
    elif "rank" not in told:
        for key, said in (("rank", _SAID_RANK.search(message)), ("host", _SAID_HOST.search(message))):
            if said:
                told[key] = "".join(said.groups(""))
    rank, level = told.pop("rank", None), told.pop("level", "E")
    return Line(file, number, text, message, rank=None if rank is None else int(rank), calm=level[0] in "DIW", **told)
