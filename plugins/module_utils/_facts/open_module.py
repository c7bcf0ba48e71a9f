"""GPUs that NVIDIA's proprietary kernel module binds to and cannot start."""

from __future__ import annotations

from .._base.sysroot import Sysroot
from .gpu_models import NVIDIA
from .pci import scan_gpus
from .records import Facts

_FIRST_BLACKWELL = 0x2900  # Ada's PCI ids end below it


def need_open_module(root: Sysroot, facts: Facts) -> list[str]:
    """Blackwell and later. One that NVML offers works, whatever its id."""
    driver = facts["driver"]
    if not driver or driver["flavor"] != "proprietary":
        return []
    offered = {gpu["pci"] for gpu in facts["gpus"]} if root.live and not driver["error"] else set()
    unusable = [gpu for gpu in scan_gpus(root) if gpu.vendor == NVIDIA and gpu.pci not in offered]
    # Beside GPUs that work, a desktop card may be only the display adapter.
    return [gpu.pci for gpu in unusable if (gpu.device or 0) >= _FIRST_BLACKWELL and (gpu.data_centre or not offered)]
