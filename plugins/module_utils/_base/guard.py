"""A sick GPU, a stuck NIC or a dead file server blocks whoever reads its files, so readers run in a child process."""

from __future__ import annotations

from contextlib import closing
from typing import Any, Callable, Mapping, NamedTuple, Sequence, TypeVar

from .isolate import Child, IsolationError
from .sysroot import Unknown

# A reader's own programs get the timeout too, and their failure is the more telling one.
_GRACE = 1
FAILED = "reading it failed"
_Value = TypeVar("_Value")
_Fallback = TypeVar("_Fallback")


class Reader(NamedTuple):
    name: str  # under which its failure is noted
    read: Callable[[Unknown], Mapping[str, object]]  # gives some fields of a record
    timeout: float


def fill_in(record: Any, readers: Sequence[Reader], unknown: Unknown) -> None:
    """Each reader sees what the earlier ones have entered. One that fails leaves its fields as they were.

    They share a child until one fails, since a fork costs as much as most of them do.
    """

    def enter(fields: Mapping[str, object], reasons: Unknown) -> None:
        record.update(fields)
        unknown.update(reasons)

    def read(place: int) -> tuple[Mapping[str, object], Unknown]:
        reasons: Unknown = {}
        enter(fields := readers[place].read(reasons), reasons)
        return fields, reasons

    done = 0
    while done < len(readers):
        try:
            with closing(Child(read)) as child:
                for reader in readers[done:]:
                    enter(*child.call("__call__", done, timeout=reader.timeout + _GRACE))
                    done += 1
        except (IsolationError, OSError) as error:
            unknown[readers[done].name] = f"{FAILED}: {error}"
            done += 1


def guarded(
    name: str, reader: Callable[[Unknown], _Value], fallback: _Fallback, timeout: float, unknown: Unknown
) -> _Value | _Fallback:
    """What reader returns; or fallback, with the reason in unknown[name]."""
    record: dict[str, _Value | _Fallback] = {"value": fallback}
    fill_in(record, [Reader(name, lambda why: {"value": reader(why)}, timeout)], unknown)
    return record["value"]
