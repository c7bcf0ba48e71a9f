"""What the live probes measure."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._gpu.records import DriverError, UnreachableGpu

Status = Literal["ok", "no_access", "dropped", "failed", "hung", "crashed", "no_library", "not_tested"]
Link = Literal["nvswitch", "nvlink", "xgmi", "pcie"]
Requirement = Literal["auto", "all", "nvlink", "none"]


class Outcome(TypedDict):
    status: Status
    detail: str | None


class _Denied(TypedDict, total=False):
    denied: str  # the device files that kept HIP from starting


class DriverStart(Outcome, _Denied):
    code: int | None
    library: str | None
    version: str | None


class CompatLibraries(TypedDict):
    folder: str | None
    driver_version: str
    used: bool
    detail: str | None


class ProbedGpu(Outcome):
    index: int
    name: str | None
    pci: str | None
    mig: bool | None
    visible: bool | None


class Pair(Outcome):
    source: int
    target: int
    link: Link | None
    can_access: bool | None
    gb_per_s: float | None


class Multicast(Outcome):
    gpus: list[int]  # the team
    call: str | None  # the one that failed
    code: int | None


class _Multicast(TypedDict, total=False):
    multicast: Multicast | None  # None unless several GPUs offer it


class PeerProbe(_Multicast):
    platform: Literal["cuda", "rocm"]
    require: Requirement
    move_data: bool
    inventory_error: DriverError | None
    unreachable: list[UnreachableGpu]
    visible_devices: str | None
    driver: DriverStart
    compat: CompatLibraries | None
    gpus: list[ProbedGpu]
    pairs: list[Pair]
    ipc: Outcome


class _DeviceFiles(TypedDict, total=False):
    device_files: bool  # absent after an error


class VerbsProbe(_DeviceFiles):
    error: str | None
    devices: dict[str, str | None]  # why each does not open
