"""What is known of a GPU's clock settings."""

from __future__ import annotations

from typing import Dict, TypedDict, Union

ClockPair = Dict[str, int]  # the graphics and the memory clock, in MHz
Value = Union[bool, int, ClockPair, None]  # of persistence mode, a lock, the application clocks, or a lifted lock


class Attempt(TypedDict):
    value: Value
    refusal: str | None


class GpuClockState(TypedDict):
    index: int
    uuid: str
    arch: str
    mig: bool
    persistence: bool | None
    supported: list[tuple[int, list[int]]]  # each memory clock, with the graphics clocks that go with it
    application: ClockPair | None
    default_application: ClockPair | None
    record: dict[str, Attempt]  # by setting: the value that we last tried
