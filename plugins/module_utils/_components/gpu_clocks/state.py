"""The GPUs' clock settings: what NVML reports, and our record of the locks, which it does not report."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Callable, TypeVar

from ..._base.files import read_json, read_text, trusted_folder, why_untrusted, write_atomically
from ..._base.isolate import isolated
from ..._gpu.nvml import Nvml, NvmlError
from .records import GpuClockState

_Value = TypeVar("_Value")
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# Every loaded module has this file, and sysfs gives it a new inode number at each load.
DRIVER_FILE = "/sys/module/nvidia/coresize"


def read_clocks(prefix: str, timeout: float) -> list[GpuClockState]:
    """Raises IsolationError."""
    gpus: list[GpuClockState] = isolated(_read_gpus, timeout=timeout)
    kept = {} if why_untrusted(prefix) else read_json(Path(prefix, "clocks", "record.json")) or {}
    for gpu in gpus:
        entry = kept.get(gpu["uuid"])
        gpu["record"] = entry["record"] if isinstance(entry, dict) and entry.get("epoch") == _epoch(gpu) else {}
    return gpus


def save_records(prefix: str, gpus: list[GpuClockState]) -> None:
    folder = trusted_folder(prefix, "clocks")
    folder.mkdir(exist_ok=True)
    kept = {gpu["uuid"]: {"epoch": _epoch(gpu), "record": gpu["record"]} for gpu in gpus}
    write_atomically(folder / "record.json", json.dumps({"format": 1, **kept}, indent=1, sort_keys=True))


def _epoch(gpu: GpuClockState) -> list[object]:
    """When any of these changes, the locks may be gone."""
    driver = os.stat(DRIVER_FILE).st_ino if os.path.exists(DRIVER_FILE) else None
    return [read_text(BOOT_ID), driver, gpu["persistence"], gpu["mig"]]


def _read_gpus() -> list[GpuClockState]:
    nvml = Nvml()
    # The facts report a GPU that the driver cannot reach.
    return list(filter(None, (_or_none(_read_gpu, nvml, index) for index in range(nvml.count()))))


def _read_gpu(nvml: Nvml, index: int) -> GpuClockState:
    device = nvml.device(index)
    default = _or_none(nvml.application_clocks, device, True)
    return {
        "index": index,
        "uuid": nvml.uuid(device),
        "arch": nvml.arch(device),
        "mig": nvml.mig(device),
        "persistence": _or_none(nvml.persistence, device),
        "supported": _or_none(nvml.supported_clocks, device) or [],
        "application": default and _or_none(nvml.application_clocks, device),
        "default_application": default,
        "record": {},
    }


def _or_none(read: Callable[..., _Value], *arguments: object) -> _Value | None:
    try:
        return read(*arguments)
    except NvmlError:
        return None
