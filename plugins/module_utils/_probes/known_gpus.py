"""The GPUs that the probe expects, as NVML or KFD knows them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from .._base.isolate import IsolationError, isolated
from .._base.sysroot import Sysroot
from .._facts.amd import read_rocm_hardware
from .._facts.amd_topology import read_cards
from .._facts.device_access import device_files, read_access
from .._facts.gpu_models import AMD
from .._facts.pci import scan_gpus
from .._gpu.inventory import read_nvidia
from .._gpu.records import DriverError, UnreachableGpu

if TYPE_CHECKING:
    from .._facts.records import DeniedDevice


class KnownGpu(NamedTuple):
    number: int
    name: str | None
    pci: str | None
    uuid: str | None
    mig: bool | None
    exclusive: bool | None = False
    nvlinks: list[str] | None = None
    xgmi: list[int] | None = None


class KnownGpus(NamedTuple):
    gpus: list[KnownGpu]
    error: DriverError | None
    unreachable: list[UnreachableGpu]
    denied: list[DeniedDevice]  # the device files that this process may not open


def nvidia_gpus(timeout: float) -> KnownGpus:
    """Never raises."""
    inventory = read_nvidia(timeout, topology=True)
    gpus = [
        KnownGpu(gpu["index"], gpu["name"], gpu["pci"], gpu["uuid"], gpu["mig"], gpu["exclusive"], gpu["nvlinks"])
        for gpu in inventory["gpus"]
    ]
    return KnownGpus(gpus, inventory["error"], inventory["unreachable"], [])


def amd_gpus(timeout: float) -> KnownGpus:
    """Never raises."""
    try:
        gpus, denied = isolated(_read_kfd, timeout=timeout)
    except IsolationError as error:
        return _unreadable(error.reason)
    return (
        KnownGpus([KnownGpu(*gpu) for gpu in gpus], None, [], denied)
        if gpus
        else _unreadable("its topology shows no GPU")
    )


def _unreadable(reason: str) -> KnownGpus:
    return KnownGpus([], {"kind": "other", "message": f"KFD: {reason}"}, [], [])


def _read_kfd() -> tuple[list[KnownGpu], list[DeniedDevice]]:
    root = Sysroot()
    cards = read_cards(root)
    hardware = read_rocm_hardware(root, [gpu for gpu in scan_gpus(root) if gpu.vendor == AMD], False, {})
    gpus = [
        KnownGpu(gpu["index"], gpu["name"], gpu["pci"], gpu["uuid"], gpu["mig"], xgmi=card["xgmi"])
        for gpu, card in zip(hardware["gpus"] if hardware else [], cards)
    ]
    return gpus, read_access(os.geteuid(), device_files(cards))["denied"]
