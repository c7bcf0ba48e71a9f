"""What NVML knows of the driver and the GPUs. Reading it creates no context and disturbs no job."""

from __future__ import annotations

from contextlib import closing
from typing import Any, Callable

from .._base.isolate import Child, IsolationError
from .nvml import (
    NVML_ERROR_DRIVER_NOT_LOADED,
    NVML_ERROR_LIB_RM_VERSION_MISMATCH,
    NVML_ERROR_LIBRARY_NOT_FOUND,
    Nvml,
    NvmlError,
)

ERROR_KINDS = {
    NVML_ERROR_LIBRARY_NOT_FOUND: "no_library",
    NVML_ERROR_LIB_RM_VERSION_MISMATCH: "mismatch",
    NVML_ERROR_DRIVER_NOT_LOADED: "not_loaded",
}


def read_nvidia(timeout: float, *, topology: bool = False, health: bool = False) -> dict[str, Any]:
    """The inventory; never raises. With topology, each GPU also has `nvlinks` and `exclusive`.

    With health, an inventory that lists GPUs also has `health`: `gpus`, and `unknown` for the reasons.
    """
    try:
        with closing(Child(_Reader())) as child:
            inventory = child.call("inventory", topology, timeout=timeout)
            if health and inventory["gpus"]:
                inventory["health"] = _ask_health(child, inventory["gpus"], timeout)
            return inventory
    except IsolationError as error:
        return _unreadable("other" if error.kind == "failed" else error.kind, f"NVML: {error.reason}")


def _ask_health(child: Child, gpus: list[dict[str, Any]], timeout: float) -> dict[str, Any]:
    """A call of its own, so that a counter which hangs does not cost the inventory."""
    try:
        return child.call("health", gpus, timeout=timeout)
    except IsolationError as error:
        return {"gpus": None, "unknown": {"gpus": f"NVML: {error.reason}"}}


def _unreadable(kind: str, message: str) -> dict[str, Any]:
    error = {"kind": kind, "message": message}
    return {"error": error, "driver_version": None, "cuda": None, "gpus": [], "unreachable": []}


class _Reader:
    """Lives in the child process."""

    def inventory(self, topology: bool) -> dict[str, Any]:
        try:
            nvml = self._nvml = Nvml()
            count = nvml.count()
        except NvmlError as error:
            return _unreadable(ERROR_KINDS.get(error.code, "other"), str(error))
        gpus, unreachable = [], []
        for index in range(count):
            try:
                gpus.append(_read_gpu(nvml, index, topology))
            except NvmlError as error:
                unreachable.append({"index": index, "message": str(error)})
        return {
            "error": None,
            "driver_version": _or_none(nvml.driver_version),
            "cuda": _or_none(nvml.cuda_version),
            "gpus": gpus,
            "unreachable": unreachable,
        }

    def health(self, gpus: list[dict[str, Any]]) -> dict[str, Any]:
        readers: dict[str, Callable[..., object]] = {
            "uncorrected_errors": self._nvml.uncorrected_errors,
            "row_remap": self._nvml.row_remap,
            "nvlinks": self._nvml.nvlink_health,
            "fabric": self._nvml.fabric,
        }
        found, unknown = [{"index": gpu["index"], **dict.fromkeys(readers)} for gpu in gpus], {}
        for position, gpu in enumerate(found):
            for key, read in readers.items():
                try:
                    gpu[key] = read(self._nvml.device(gpu["index"]))
                except NvmlError as error:
                    unknown[f"gpus.{position}.{key}"] = str(error)
        return {"gpus": found, "unknown": unknown}


def _read_gpu(nvml: Nvml, index: int, topology: bool) -> dict[str, Any]:
    device = nvml.device(index)
    readers: dict[str, Callable[..., object]] = {
        "name": nvml.name,
        "uuid": nvml.uuid,
        "arch": nvml.arch,
        "mig": nvml.mig,
        "processes": nvml.processes,
    }
    if topology:
        readers.update(nvlinks=nvml.nvlinks, exclusive=nvml.exclusive)
    return {"index": index, "pci": nvml.pci(device), **{key: _or_none(read, device) for key, read in readers.items()}}


def _or_none(read: Callable[..., object], *arguments: object) -> object:
    try:
        return read(*arguments)
    except NvmlError:
        return None
