"""A sick GPU, a stuck NIC or a dead file server blocks whoever reads its files, so readers run in a child process."""

from __future__ import annotations

from typing import Callable, TypeVar

from .isolate import IsolationError, isolated
from .sysroot import Unknown

# A reader's own programs get the timeout too, and their failure is the more telling one.
_GRACE = 1
FAILED = "reading it failed"
_Value = TypeVar("_Value")
_Fallback = TypeVar("_Fallback")


def guarded(
    name: str, reader: Callable[[Unknown], _Value], fallback: _Fallback, timeout: float, unknown: Unknown
) -> _Value | _Fallback:
    """What reader returns; or fallback, with the reason in unknown[name]."""

    def read() -> tuple[_Value, Unknown]:
        reasons: Unknown = {}
        return reader(reasons), reasons

    try:
        value, reasons = isolated(read, timeout=timeout + _GRACE)
    except (IsolationError, OSError) as error:
        unknown[name] = f"{FAILED}: {error}"
        return fallback
    unknown.update(reasons)
    return value
