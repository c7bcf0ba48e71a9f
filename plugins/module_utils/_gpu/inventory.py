"""What NVML knows of the driver and the GPUs. Reading it creates no context and disturbs no job."""

from __future__ import annotations

from contextlib import closing
from ctypes import c_void_p
from typing import Callable, TypeVar

from .._base.isolate import Child, IsolationError
from .libraries import loaded_path
from .nvml import (
    NVML_ERROR_DRIVER_NOT_LOADED,
    NVML_ERROR_LIB_RM_VERSION_MISMATCH,
    NVML_ERROR_LIBRARY_NOT_FOUND,
    Nvml,
    NvmlError,
)
from .records import Counters, DriverError, ErrorKind, GpuCounters, Inventory, NvmlGpu, UnreachableGpu

_Value = TypeVar("_Value")
ERROR_KINDS: dict[int, ErrorKind] = {
    NVML_ERROR_LIBRARY_NOT_FOUND: "no_library",
    NVML_ERROR_LIB_RM_VERSION_MISMATCH: "mismatch",
    NVML_ERROR_DRIVER_NOT_LOADED: "not_loaded",
}
_CHILD_FAULTS: dict[str, ErrorKind] = {"hung": "hung", "crashed": "crashed"}


def read_nvidia(timeout: float, *, topology: bool = False, health: bool = False) -> Inventory:
    """The inventory; never raises. With topology, each GPU's `nvlinks` and `exclusive` are read.

    With health, an inventory that lists GPUs also has `health`: `gpus`, and `unknown` for the reasons.
    """
    try:
        with closing(Child(_Reader())) as child:
            inventory: Inventory = child.call("inventory", topology, timeout=timeout)
            if health and inventory["gpus"]:
                inventory["health"] = _ask_health(child, [gpu["index"] for gpu in inventory["gpus"]], timeout)
            return inventory
    except IsolationError as error:
        return _unreadable(_CHILD_FAULTS.get(error.kind, "other"), f"NVML: {error.reason}")


def _ask_health(child: Child, indexes: list[int], timeout: float) -> Counters:
    """A call of its own, so that a counter which hangs does not cost the inventory."""
    try:
        return child.call("health", indexes, timeout=timeout)
    except IsolationError as error:
        return {"gpus": None, "unknown": {"gpus": f"NVML: {error.reason}"}}


def _unreadable(kind: ErrorKind, message: str) -> Inventory:
    error: DriverError = {"kind": kind, "message": message}
    return {"error": error, "driver_version": None, "cuda": None, "gpus": [], "unreachable": []}


class _Reader:
    """Lives in the child process."""

    def inventory(self, topology: bool) -> Inventory:
        try:
            nvml = self._nvml = Nvml()
            count = nvml.count()
        except NvmlError as error:
            if "/stubs/" in (library := loaded_path("libnvidia-ml.so") or ""):
                return _unreadable("stub", f"libnvidia-ml.so.1 is {library}")
            return _unreadable(ERROR_KINDS.get(error.code, "other"), str(error))
        gpus, unreachable = [], []
        for index in range(count):
            try:
                gpus.append(_read_gpu(nvml, index, topology))
            except NvmlError as error:
                unreachable.append(UnreachableGpu(index=index, message=str(error)))
        return {
            "error": None,
            "driver_version": _or_none(nvml.driver_version),
            "cuda": _or_none(nvml.cuda_version),
            "gpus": gpus,
            "unreachable": unreachable,
        }

    def health(self, indexes: list[int]) -> Counters:
        nvml, unknown = self._nvml, {}

        def read(position: int, key: str, counter: Callable[[c_void_p], _Value | None]) -> _Value | None:
            try:
                return counter(nvml.device(indexes[position]))
            except NvmlError as error:
                unknown[f"gpus.{position}.{key}"] = str(error)
                return None

        gpus: list[GpuCounters] = [
            {
                "index": index,
                "uncorrected_errors": read(position, "uncorrected_errors", nvml.uncorrected_errors),
                "row_remap": read(position, "row_remap", nvml.row_remap),
                "nvlinks": read(position, "nvlinks", nvml.nvlink_health),
                "fabric": read(position, "fabric", nvml.fabric),
                "serial": read(position, "serial", nvml.serial),
                "recovery": read(position, "recovery", nvml.recovery),
            }
            for position, index in enumerate(indexes)
        ]
        return {"gpus": gpus, "unknown": unknown}


def _read_gpu(nvml: Nvml, index: int, topology: bool) -> NvmlGpu:
    device = nvml.device(index)
    return {
        "index": index,
        "pci": nvml.pci(device),
        "name": _or_none(nvml.name, device),
        "uuid": _or_none(nvml.uuid, device),
        "arch": _or_none(nvml.arch, device),
        "mig": _or_none(nvml.mig, device),
        "processes": _or_none(nvml.processes, device),
        "nvlinks": _or_none(nvml.nvlinks, device) if topology else None,
        "exclusive": _or_none(nvml.exclusive, device) if topology else None,
    }


def _or_none(read: Callable[..., _Value], *arguments: object) -> _Value | None:
    try:
        return read(*arguments)
    except NvmlError:
        return None
