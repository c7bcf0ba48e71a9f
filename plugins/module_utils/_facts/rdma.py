"""The RDMA software stack, and each port with its usable GID and nearest GPU."""

from __future__ import annotations

import ipaddress
import re

from .._base.sysroot import Sysroot, Unknown, first_match, to_int
from .hyper_v import on_vmbus, paired_gpu
from .pci import ADDRESS, DEVICES, distance, nearest_gpu
from .records import Gid, Gpu, Port, Rdma, RdmaStack

_CLASS = "/sys/class/infiniband"
_EFA_RECORD = "/opt/amazon/efa_installed_packages"
LIBRARY_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64")
_VERBS_FILES = ("/etc/libibverbs.d", *(f"{folder}/libibverbs.so.1" for folder in LIBRARY_FOLDERS))
_VERBS_CLASS = "/sys/class/infiniband_verbs"
_OFED_LABELS: dict[RdmaStack, str] = {"mlnx_ofed": "MLNX_OFED_LINUX", "doca": "OFED-internal"}
_DPKG_STATUS_LIMIT = 32 << 20
_MANAGEMENT_GBPS = 100
_STATE = r"\A(\d{1,2}: [\w <>]{1,40})"

VENDOR_STACKS = {"mlnx_ofed": "MLNX_OFED", "doca": "DOCA", "efa": "EFA"}


def port_name(port: Port) -> str:
    return f"{port['device']}:{port['port']}"


def port_folder(port: Port) -> str:
    return f"{_CLASS}/{port['device']}/ports/{port['port']}"


def read_rdma(root: Sysroot, gpus: list[Gpu], unknown: Unknown) -> Rdma:
    devices = root.names(_CLASS)
    if root.denied(_CLASS):
        unknown["rdma.ports"] = root.why(_CLASS)
    files = _device_files(root)
    ports = [
        _port(root, device, number, files.get(device), gpus, unknown)
        for device in devices or []
        for number in map(to_int, root.names(f"{_CLASS}/{device}/ports") or [])
        if number is not None
    ]
    stack, version = _stack(root)
    if stack == "none" and (ports or any(map(root.exists, _VERBS_FILES))):
        stack = "distro"
    if stack != "none" and version is None:
        unknown["rdma.stack_version"] = "neither an installer's record nor dpkg states it"
    return {"stack": stack, "stack_version": version, "ports": ports}


def _device_files(root: Sysroot) -> dict[str | None, bool]:
    """Whether each device's file is in /dev. A container sees every device in sysfs, also those it was not given."""
    names = [name for name in root.names(_VERBS_CLASS) or [] if name.startswith("uverbs")]
    return {root.text(f"{_VERBS_CLASS}/{name}/ibdev", 256): root.exists(f"/dev/infiniband/{name}") for name in names}


def _stack(root: Sysroot) -> tuple[RdmaStack, str | None]:
    if root.exists(_EFA_RECORD):
        return "efa", first_match(r"EFA installer version:\s*(\S+)", root.text(_EFA_RECORD))
    # ofed_info is a script that holds its answers, so it need not be run.
    script = root.text("/usr/bin/ofed_info")
    for stack, label in _OFED_LABELS.items():
        version = first_match(rf"{label}-(\d[\d.-]*\d)", script)
        if version:
            return stack, version
    status = root.text("/var/lib/dpkg/status", _DPKG_STATUS_LIMIT) or ""
    verbs = _installed(status, "libibverbs1")
    doca = _installed(status, "doca-ofed(?:-userspace)?")
    if doca:
        return "doca", doca
    vendor = _installed(status, r"mlnx-ofed-kernel-[\w-]+") or (verbs if verbs and "mlnx" in verbs else None)
    if vendor or script is not None:
        return "mlnx_ofed", vendor
    return "distro" if verbs else "none", verbs


def _installed(dpkg_status: str, package: str) -> str | None:
    stanza = rf"\nPackage: {package}\nStatus: \w+ ok installed\n(?:.+\n)*?Version: (\S+)"
    return first_match(stanza, f"\n{dpkg_status}")


def _port(root: Sysroot, device: str, number: int, device_file: bool | None, gpus: list[Gpu], unknown: Unknown) -> Port:
    parent, folder = f"{_CLASS}/{device}/device", f"{_CLASS}/{device}/ports/{number}"
    pci = next(filter(ADDRESS.fullmatch, reversed(root.real(parent).split("/"))), None)
    state = first_match(_STATE, root.text(f"{folder}/state"))
    rate = first_match(r"^(\d{1,6}(?:\.\d+)?) Gb", root.text(f"{folder}/rate"))
    link_layer = first_match(r"\A(\w+)\Z", root.text(f"{folder}/link_layer"))
    gid_index = _roce_gid(root, folder) if link_layer == "Ethernet" else 0 if link_layer else None
    rate_gbps = None if rate is None else float(rate) if "." in rate else int(rate)
    management = _is_management(root, pci, rate_gbps) if pci and link_layer == "InfiniBand" else False
    nearest = paired_gpu if pci and on_vmbus(root, pci) else nearest_gpu
    port: Port = {
        "device": device,
        "port": number,
        "active": state.startswith("4:") if state else None,
        "state": state,
        "physical_state": first_match(_STATE, root.text(f"{folder}/phys_state")),
        "lid": to_int(root.text(f"{folder}/lid"), 16),
        "firmware": first_match(r"\A([\w.-]{1,40})", root.text(f"{_CLASS}/{device}/fw_ver")),
        "link_layer": link_layer,
        "rate_gbps": rate_gbps,
        "gid_index": gid_index,
        "driver": root.link_name(f"{parent}/driver"),
        "pci": pci,
        "netdev": root.text(f"{folder}/gid_attrs/ndevs/{gid_index or 0}", 256) or _netdev(root, parent, number),
        "management": management,
        "nearest_gpu": nearest(root, pci, gpus) if pci and not management else None,
        "gpu_distances": [distance(root, pci, gpu["pci"]) if gpu["pci"] else None for gpu in gpus] if pci else None,
        "device_file": device_file,
    }
    sources = {
        "active": f"{folder}/state",
        "state": f"{folder}/state",
        "physical_state": f"{folder}/phys_state",
        "lid": f"{folder}/lid",
        "link_layer": f"{folder}/link_layer",
        "rate_gbps": f"{folder}/rate",
        "management": f"{DEVICES}/{pci}/vpd",
    }
    if link_layer is None or root.names(f"{folder}/gids") is None:
        sources["gid_index"] = f"{folder}/{'gids' if link_layer else 'link_layer'}"
    for key, path in sources.items():
        if port.get(key) is None:
            unknown[f"rdma.ports.{device}.{number}.{key}"] = root.why(path)
    return port


def _roce_gid(root: Sysroot, folder: str) -> int | None:
    """The first RoCE v2 GID that can be routed, IPv4 before IPv6."""
    fallback = None
    for name in root.names(f"{folder}/gids") or []:
        gid = _gid(root, folder, name)
        if gid and gid["routable"]:
            if "." in gid["address"]:
                return to_int(name)
            if fallback is None:
                fallback = to_int(name)
    return fallback


def read_gid(root: Sysroot, port: Port, index: int) -> Gid | None:
    """None for an empty entry of the port's table."""
    return _gid(root, port_folder(port), str(index))


def _gid(root: Sysroot, folder: str, name: str) -> Gid | None:
    try:
        gid = ipaddress.IPv6Address(root.text(f"{folder}/gids/{name}") or "")
    except ValueError:
        return None
    address = gid.ipv4_mapped or gid
    if address.is_unspecified:
        return None
    kind = root.text(f"{folder}/gid_attrs/types/{name}", 64)
    return {"address": str(address), "type": kind, "routable": kind == "RoCE v2" and not address.is_link_local}


def _netdev(root: Sysroot, parent: str, number: int) -> str | None:
    names = root.names(f"{parent}/net") or []
    return next(
        (name for name in names if (to_int(root.text(f"{parent}/net/{name}/dev_port")) or 0) == number - 1), None
    )


def _is_management(root: Sysroot, pci: str, rate_gbps: float | None) -> bool | None:
    """NVSwitch management ports say so in their card's product data, which is slow to read and only for root."""
    if (rate_gbps or 0) > _MANAGEMENT_GBPS:
        return False
    functions = {pci, re.sub(r"\d$", "0", pci)}
    paths = [f"{DEVICES}/{function}/vpd" for function in functions]
    if any("SW_MNG" in (root.text(path, 4096) or "") for path in paths):
        return True
    return None if any(map(root.denied, paths)) else False
