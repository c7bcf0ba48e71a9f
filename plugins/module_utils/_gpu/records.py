"""What NVML tells of the driver and the GPUs."""

from __future__ import annotations

from typing import Literal, TypedDict

ErrorKind = Literal["no_library", "mismatch", "not_loaded", "hung", "crashed", "other"]
FabricState = Literal["none", "not started", "in progress", "completed"]


class DriverError(TypedDict):
    kind: ErrorKind
    message: str


class UnreachableGpu(TypedDict):
    index: int
    message: str


class RowRemap(TypedDict):
    pending: bool
    failed: bool


class NvlinkHealth(TypedDict):
    up: int
    down: list[int]
    switch: bool


class FabricRegistration(TypedDict):
    state: FabricState
    error: str | None
    clique: str | None


class GpuCounters(TypedDict):
    index: int
    uncorrected_errors: int | None
    row_remap: RowRemap | None
    nvlinks: NvlinkHealth | None
    fabric: FabricRegistration | None
