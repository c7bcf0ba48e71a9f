"""What the vendors' libraries tell of the driver and the GPUs."""

from __future__ import annotations

from typing import Literal, TypedDict

ErrorKind = Literal["no_library", "mismatch", "not_loaded", "stub", "hung", "crashed", "other"]
FabricState = Literal["none", "not started", "in progress", "completed"]
Recovery = Literal["none", "reset", "reboot", "drain peer traffic", "drain and reset"]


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


class _OfNvidia(TypedDict, total=False):
    serial: str | None
    recovery: Recovery | None


class GpuCounters(_OfNvidia):
    index: int
    uncorrected_errors: int | None
    row_remap: RowRemap | None
    nvlinks: NvlinkHealth | None
    fabric: FabricRegistration | None


class Counters(TypedDict):
    gpus: list[GpuCounters] | None
    unknown: dict[str, str]


class NvmlGpu(TypedDict):
    index: int
    pci: str
    name: str | None
    uuid: str | None
    arch: str | None
    mig: bool | None
    processes: list[int] | None
    nvlinks: list[str] | None  # this and the next are read only for the topology
    exclusive: bool | None


class _Health(TypedDict, total=False):
    health: Counters


class Inventory(_Health):
    error: DriverError | None
    driver_version: str | None
    cuda: str | None
    gpus: list[NvmlGpu]
    unreachable: list[UnreachableGpu]


class _Absent(TypedDict, total=False):
    absent: str  # why there is no library to use


class RuntimeLibrary(_Absent):
    library: str | None
    version: str | None


class RuntimeGpu(TypedDict):
    pci: str
    name: str


class RuntimeStart(TypedDict):
    code: int
    message: str | None
    gpus: list[RuntimeGpu]
