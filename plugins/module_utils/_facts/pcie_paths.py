"""The PCIe paths of the GPUs and NICs: the links' widths, and what diverts traffic between peers."""

from __future__ import annotations

import itertools
import os
import re

from .._base.sysroot import Sysroot, Unknown, first_match, to_int
from .pci import ADDRESS, DEVICES
from .records import Pcie, PcieLink

_WIDTHS = (1, 2, 4, 8, 12, 16, 32)  # a virtual function or a sleeping device shows others
_EXTENDED_CAPABILITIES = 0x100
_ACS = 0x000D
_ACS_CONTROL = 6


def read_pcie(root: Sysroot, devices: dict[str, str], unknown: Unknown) -> Pcie:
    """devices maps PCI addresses to names for people."""
    paths = {pci: _path(root, pci) for pci in devices}
    virtual = _is_virtual(root)
    # A guest's bridges are emulated, and say nothing of the real ones.
    turns = [] if virtual else _turning_ports(list(paths.values()))
    return {
        "virtual": virtual,
        "devices": [
            {
                "name": name,
                "pci": pci,
                "model": root.text(f"{DEVICES}/{pci}/device", 16),
                "iommu": root.text(f"{DEVICES}/{pci}/iommu_group/type", 16),
                "links": _links(root, paths[pci][-1:] if virtual else paths[pci]),
            }
            for pci, name in devices.items()
        ],
        "acs": [{"pci": os.path.basename(port), "control": _acs_control(root, port, unknown)} for port in turns],
    }


def capacity_gbps(root: Sysroot, pci: str) -> int | None:
    """The most that a device and its root port are built for, whatever their links have trained to."""
    path = _path(root, pci)
    rates = []
    for folder in path[-1:] if _is_virtual(root) else path[:1] + path[-1:]:
        speed = first_match(r"\A(\d{1,3}(?:\.\d)?) GT/s", root.text(f"{folder}/max_link_speed", 64))
        width = _width(root, folder, "max")
        if speed and width:
            rates.append(int(float(speed) * width))
    return min(rates, default=None)


def _is_virtual(root: Sysroot) -> bool:
    """Only x86 has the processor's flag."""
    flagged = re.search(r"^flags\s*:.* hypervisor\b", root.text("/proc/cpuinfo", 8192) or "", re.MULTILINE)
    maker, product = (root.text(f"/sys/class/dmi/id/{name}", 256) for name in ("sys_vendor", "product_name"))
    return bool(flagged) or maker == "QEMU" or "Virtual Machine" in (product or "")


def _path(root: Sysroot, pci: str) -> list[str]:
    """The folders from the root port down to the device."""
    folder, folders = root.real(f"{DEVICES}/{pci}"), []
    while ADDRESS.fullmatch(os.path.basename(folder)):
        folders.append(folder)
        folder = os.path.dirname(folder)
    return folders[::-1]


def _links(root: Sysroot, path: list[str]) -> list[PcieLink]:
    """From the device upwards. A link joins a port to a device, or to the upstream port of a switch."""
    links: list[PcieLink] = []
    for lower, port in itertools.zip_longest(path[::-2], path[-2::-2]):
        width, max_width = _width(root, lower, "current"), _width(root, lower, "max")
        port_width = _width(root, port, "max") if port else None
        if width and max_width:
            links.append(
                {"pci": os.path.basename(lower), "width": width, "max_width": max_width, "port_width": port_width}
            )
    return links


def _width(root: Sysroot, folder: str, kind: str) -> int | None:
    width = to_int(root.text(f"{folder}/{kind}_link_width", 16))
    return width if width in _WIDTHS else None


def _turning_ports(paths: list[list[str]]) -> list[str]:
    """The ports of switches at which traffic between two of the devices can turn without reaching the CPU."""
    ports = sorted({port for path in paths for port in path[2:-1:2]})
    switches = [os.path.dirname(port) for port in ports]
    return [port for port, switch in zip(ports, switches) if switches.count(switch) > 1]


def _acs_control(root: Sysroot, port: str, unknown: Unknown) -> int | None:
    """0 for a port without ACS. Only the capabilities' headers are read, as lspci does."""
    config, offset, visited = f"{port}/config", _EXTENDED_CAPABILITIES, set()
    while offset >= _EXTENDED_CAPABILITIES and offset not in visited:
        visited.add(offset)
        capability = root.data(config, 8, offset) or b""
        if len(capability) < 8:
            unknown["gpu_health.pcie.acs"] = f"{config}: no extended configuration space; only root may read it"
            return None
        header = int.from_bytes(capability[:4], "little")
        if header & 0xFFFF == _ACS:
            return int.from_bytes(capability[_ACS_CONTROL:], "little")
        offset = header >> 20 & 0xFFC
    return 0
