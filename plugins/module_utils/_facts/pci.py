"""GPUs as the PCI bus shows them, whatever their driver says."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Collection, NamedTuple

from .._base.sysroot import Sysroot, to_int
from .gpu_models import AMD, NVIDIA, model_of

if TYPE_CHECKING:
    from .records import Distance, Gpu, LostGpu

DEVICES = "/sys/bus/pci/devices"
ADDRESS = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
# What two devices share, the nearest first: a PCIe switch, a root complex, a NUMA node, or only the machine.
DISTANCES: tuple[Distance, ...] = ("PXB", "PHB", "NODE", "SYS")
SWITCH, ROOT_COMPLEX, NUMA_NODE, SYSTEM = DISTANCES
_DRIVERS = {NVIDIA: "nvidia", AMD: "amdgpu"}
_VGA_CLASS = 0x0300
_COMPUTE_CLASSES = (0x0302, 0x0380, 0x1200)


class BusGpu(NamedTuple):
    pci: str
    vendor: int
    device: int | None
    bound: bool
    data_centre: bool  # as opposed to what may be only a display adapter


def scan_gpus(root: Sysroot) -> list[BusGpu]:
    """Leaves out the GPUs that another driver has: vfio-pci keeps them for virtual machines."""
    gpus = []
    for pci in sorted(filter(ADDRESS.fullmatch, root.names(DEVICES) or [])):
        vendor = to_int(root.text(f"{DEVICES}/{pci}/vendor"), 16) or 0
        if vendor not in _DRIVERS:
            continue
        pci_class = (to_int(root.text(f"{DEVICES}/{pci}/class"), 16) or 0) >> 8
        driver = root.link_name(f"{DEVICES}/{pci}/driver")
        # nouveau is what takes an NVIDIA GPU whose own driver is missing.
        if pci_class in (_VGA_CLASS, *_COMPUTE_CLASSES) and driver in (None, "nouveau", _DRIVERS[vendor]):
            device = to_int(root.text(f"{DEVICES}/{pci}/device"), 16)
            data_centre = pci_class in _COMPUTE_CLASSES or any(model_of(vendor, device))
            gpus.append(BusGpu(pci, vendor, device, driver == _DRIVERS[vendor], data_centre))
    return gpus


def numa_node(root: Sysroot, pci: str | None) -> int | None:
    node = to_int(root.text(f"{DEVICES}/{pci}/numa_node"))
    return node if node is not None and node >= 0 else None


def find_lost(bus: list[BusGpu], working: Collection[str], *, restricted: bool) -> list[LostGpu]:
    """The GPUs that a loaded driver does not offer. A restricted caller may have been given only some."""
    missing = [gpu for gpu in bus if gpu.pci not in working]
    if restricted and any(gpu.bound for gpu in missing):
        return []
    in_use = {gpu.device for gpu in bus if gpu.pci in working}
    return [
        {
            "pci": gpu.pci,
            "reason": "the driver holds it but does not list it" if gpu.bound else "the driver does not hold it",
        }
        for gpu in missing
        if gpu.data_centre or gpu.device in in_use
    ]


def nearest_gpu(root: Sysroot, pci: str, gpus: list[Gpu]) -> int | None:
    """The GPU that shares the most bridges with a device, or else its NUMA node; of equals, the closest address."""
    bridges, numa = _bridges(root, pci), numa_node(root, pci)
    ranked = []
    for gpu in gpus:
        if gpu["pci"] and ADDRESS.fullmatch(gpu["pci"]):
            shared = len(bridges & _bridges(root, gpu["pci"]))
            same_node = numa is not None and numa == gpu["numa"]
            if shared or same_node:
                ranked.append((-shared, not same_node, abs(_number(pci) - _number(gpu["pci"])), gpu["index"]))
    return min(ranked)[-1] if ranked else None


def distance(root: Sysroot, one: str, other: str) -> Distance:
    shared = _bridges(root, one) & _bridges(root, other)
    if any(map(ADDRESS.fullmatch, shared)):
        return SWITCH
    if any(part.startswith("pci") for part in shared):
        return ROOT_COMPLEX
    return NUMA_NODE if numa_node(root, one) == numa_node(root, other) else SYSTEM


def _bridges(root: Sysroot, pci: str) -> set[str]:
    """The root complex and the bridges above a device."""
    return {part for part in root.real(f"{DEVICES}/{pci}").split("/")[:-1] if ":" in part}


def _number(pci: str) -> int:
    return int(re.sub(r"[:.]", "", pci), 16)
