"""AMD GPUs and their driver, from the topology that the kernel's compute driver (KFD) publishes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._base.sysroot import Sysroot, Unknown, first_match, parse_fields, to_int
from .gpu_models import AMD, model_of
from .pci import DEVICES, BusGpu, find_lost, numa_node

if TYPE_CHECKING:
    from .records import Driver, Gpu, Hardware

_MODULE_VERSION = "/sys/module/amdgpu/version"


def kfd_folder(root: Sysroot) -> str | None:
    return next(filter(root.exists, ("/sys/class/kfd/kfd", "/sys/devices/virtual/kfd/kfd")), None)


def gfx_name(target_version: int) -> str:
    """90010 is gfx90a: the major in decimal, then minor and stepping in hex."""
    return f"gfx{target_version // 10000}{target_version // 100 % 100:x}{target_version % 100:x}"


def read_rocm_hardware(root: Sysroot, bus: list[BusGpu], container: bool, unknown: Unknown) -> Hardware | None:
    kfd = kfd_folder(root)
    nodes, unreadable = gpu_nodes(root, kfd) if kfd else ({}, [])
    # The firmware's or the desktop's display adapter does not make a ROCm node.
    if not nodes and not unreadable and not any(gpu.data_centre for gpu in bus):
        return None
    if kfd:
        cards = _cards(nodes, bus)
        lost = find_lost(bus, cards, restricted=container or bool(unreadable))
    else:
        cards, lost = {gpu.pci: {"device_id": gpu.device or 0} for gpu in bus if gpu.data_centre}, []
    if unreadable:
        unknown["gpus"] = f"some GPUs are left out: {root.why(unreadable[0])}"
    gpus = [_gpu(root, index, key, properties) for index, (key, properties) in enumerate(cards.items())]
    for gpu in gpus:
        for key in ("name", "pci", "arch", "uuid"):
            if gpu[key] is None:
                unknown[f"gpus.{gpu['index']}.{key}"] = "KFD did not tell" if kfd else "KFD does not answer"
    driver = _driver(root, bool(kfd), unknown) if kfd or root.exists("/sys/module/amdgpu") else None
    return {"platform": "rocm", "gpus": gpus, "lost_gpus": lost, "driver": driver}


def gpu_nodes(root: Sysroot, kfd: str) -> tuple[dict[str, dict[str, int]], list[str]]:
    """By node number. Also the files that cannot be read, as those of GPUs outside our device cgroup."""
    nodes, unreadable = {}, []
    for name in root.names(f"{kfd}/topology/nodes") or []:
        path = f"{kfd}/topology/nodes/{name}/properties"
        numbers = {key: to_int(value) for key, value in parse_fields(root.text(path), " ").items()}
        properties = {key: number for key, number in numbers.items() if number is not None and number >= 0}
        if "simd_count" not in properties:
            unreadable.append(path)
        elif properties["simd_count"]:
            nodes[name] = properties
    return nodes, unreadable


def _cards(nodes: dict[str, dict[str, int]], bus: list[BusGpu]) -> dict[str, dict[str, int]]:
    """One entry for each card."""
    on_bus = {gpu.pci for gpu in bus}
    cards: dict[str, dict[str, int]] = {}
    for name, node in nodes.items():
        cards.setdefault(card_of(name, node, on_bus), node)
    return cards


def card_of(name: str, node: dict[str, int], on_bus: set[str]) -> str:
    """The card's address. Partitions are nodes at that address, or at functions that are not on the bus."""
    location = node.get("location_id")
    if location is None:
        return f"node {name}"
    slot = f"{node.get('domain', 0):04x}:{location >> 8 & 0xFF:02x}:{location >> 3 & 0x1F:02x}"
    function = f"{slot}.{location & 7}"
    return function if function in on_bus else f"{slot}.0"


def _gpu(root: Sysroot, index: int, key: str, properties: dict[str, int]) -> Gpu:
    pci = key if ":" in key else None
    name, arch = model_of(AMD, properties.get("device_id"))
    target, unique = properties.get("gfx_target_version"), properties.get("unique_id")
    return {
        "index": index,
        "name": name or root.text(f"{DEVICES}/{pci}/product_name", 256) or None,
        "pci": pci,
        "arch": gfx_name(target) if target else arch,
        "uuid": f"GPU-{unique:016x}" if unique else None,
        "mig": False,
        "numa": numa_node(root, pci),
    }


def _driver(root: Sysroot, has_kfd: bool, unknown: Unknown) -> Driver:
    version = first_match(r"^(\d[\w.-]*)$", root.text(_MODULE_VERSION))
    if version is None:
        unknown["driver.version"] = f"{root.why(_MODULE_VERSION)} (the kernel's own amdgpu states no version)"
    return {
        "version": version,
        "flavor": "amdgpu",
        "cuda": None,
        "ibgda_options": None,
        "params": None,
        "library_version": None,
        "error": None if has_kfd else {"kind": "not_loaded", "message": "amdgpu is loaded, but KFD does not answer"},
    }
