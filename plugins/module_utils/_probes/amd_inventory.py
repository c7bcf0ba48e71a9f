"""What KFD knows of the AMD GPUs, in the form of read_nvidia."""

from __future__ import annotations

import os
from typing import Any

from .._base.isolate import IsolationError, isolated
from .._base.sysroot import Sysroot
from .._facts.amd import read_rocm_hardware
from .._facts.amd_topology import read_cards
from .._facts.device_access import device_files, read_access
from .._facts.gpu_models import AMD
from .._facts.pci import scan_gpus


def read_amd(timeout: float) -> dict[str, Any]:
    """Never raises. Each GPU has its `xgmi` peers; `denied` has the device files that this process may not open."""
    try:
        return isolated(_read, timeout=timeout)
    except IsolationError as error:
        return _unreadable(error.reason)


def _unreadable(reason: str) -> dict[str, Any]:
    return {"error": {"kind": "other", "message": f"KFD: {reason}"}, "gpus": [], "unreachable": [], "denied": []}


def _read() -> dict[str, Any]:
    root = Sysroot()
    cards = read_cards(root)
    hardware = read_rocm_hardware(root, [gpu for gpu in scan_gpus(root) if gpu.vendor == AMD], False, {})
    if not cards or not hardware:
        return _unreadable("its topology shows no GPU")
    return {
        "error": None,
        "gpus": [{**gpu, "xgmi": card["xgmi"], "exclusive": False} for gpu, card in zip(hardware["gpus"], cards)],
        "unreachable": [],
        "denied": read_access(os.geteuid(), device_files(cards))["denied"],
    }
