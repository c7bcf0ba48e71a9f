"""Write the parts of /sys and /proc that a simulated machine's hardware and drivers would show."""

import os
from pathlib import Path

from .machine import Gpu, Machine, Port

_DEVICE_IDS = {
    "NVIDIA A100 80GB PCIe": 0x20B5,
    "NVIDIA H100 80GB HBM3": 0x2330,
    "NVIDIA H200": 0x2335,
    "NVIDIA B200": 0x2901,
    "NVIDIA GB200": 0x2941,
    "AMD Instinct MI300X": 0x74A1,
    "AMD Instinct MI355X": 0x75A3,
}
_UNLISTED_DEVICE = 0xFFF0
_DEFAULT_PARAMS = {
    "ModifyDeviceFiles": "1",
    "EnableStreamMemOPs": "0",
    "CreateImexChannel0": "0",
    "RegistryDwords": "",
    "RegistryDwordsPerDevice": "",
}
_ZERO_GID = ":".join(["0000"] * 8)
_GID_TABLE_SIZE = 8


def write_tree(machine: Machine, root: Path) -> None:
    """Links are relative, so the tree can be moved or mounted."""
    for folder in ("sys/bus/pci/devices", "sys/class/infiniband", "sys/module", "proc/driver"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for gpu in machine.gpus:
        _write_gpu_device(root, gpu)
    for number, port in enumerate(machine.ports):
        _write_port(root, machine, port, number)
    if machine.gpus:
        (_write_kfd if _is_amd(machine.gpus[0]) else _write_nvidia)(root, machine)


def _is_amd(gpu):
    return gpu.arch.startswith("gfx")


def _write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")


def _link(link, target):
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(target, link.parent))


def _switch(root, pci):
    """The upstream port of the PCIe switch above a device, under a root complex of its own."""
    domain, bus = pci[:4], (int(pci[5:7], 16) - 3) % 256
    ports = [f"{domain}:{bus:02x}:01.0", f"{domain}:{(bus + 1) % 256:02x}:00.0"]
    return root.joinpath("sys/devices", f"pci{domain}:{bus:02x}", *ports)


def _write_device(root, switch, pci, *, vendor, device, pci_class, numa, driver, width):
    folder = switch / f"{pci[:5]}{(int(pci[5:7], 16) - 1) % 256:02x}:02.0" / pci
    _write(folder, vendor=f"0x{vendor:04x}", device=f"0x{device:04x}", numa_node=numa, **{"class": pci_class})
    for end, lanes in ((switch.parent, 16), (switch, 16), (folder.parent, width), (folder, width)):
        _write(end, current_link_width=lanes, max_link_width=16)
    _write(root / "sys/bus/pci/drivers" / driver)
    _link(folder / "driver", root / "sys/bus/pci/drivers" / driver)
    _link(root / "sys/bus/pci/devices" / pci, folder)
    return folder


def _write_gpu_device(root, gpu: Gpu):
    vendor, pci_class, driver = (0x1002, "0x120000", "amdgpu") if _is_amd(gpu) else (0x10DE, "0x030200", "nvidia")
    device = _DEVICE_IDS.get(gpu.name, _UNLISTED_DEVICE)
    folder = _write_device(
        root,
        _switch(root, gpu.beside or gpu.pci),
        gpu.pci,
        vendor=vendor,
        device=device,
        pci_class=pci_class,
        numa=gpu.numa,
        driver=driver,
        width=gpu.pcie_width,
    )
    if gpu.lost:
        (folder / "driver").unlink()
    elif _is_amd(gpu):
        _write(folder, product_name=gpu.name, current_compute_partition="SPX", current_memory_partition="NPS1")
        _write(folder / "ras", umc_err_count=f"ue: {gpu.uncorrected_errors}\nce: 7")


def _write_nvidia(root, machine):
    kind = "Open Kernel Module for x86_64" if machine.driver_flavor == "open" else "x86_64 Kernel Module"
    params = {**_DEFAULT_PARAMS, **machine.driver_params}
    _write(root / "sys/module/nvidia", version=machine.driver_version, initstate="live")
    _write(
        root / "proc/driver/nvidia",
        version=f"NVRM version: NVIDIA UNIX {kind}  {machine.driver_version}  Release Build  (builder@host)  \n"
        "GCC version:  gcc version 12.2.0 (Debian 12.2.0-14) ",
        params="\n".join(
            f"{key}: {value}" if value.isdigit() else f'{key}: "{value}"' for key, value in params.items()
        ),
    )
    for index, gpu in enumerate(machine.gpus):
        fields = {
            "Model": gpu.name,
            "GPU UUID": f"GPU-00000000-1111-2222-3333-{index:012x}",
            "Bus Location": gpu.pci,
            "Device Minor": index,
            "GPU Excluded": "No",
        }
        if not gpu.lost:
            text = "\n".join(f"{key}: \t {value}" for key, value in fields.items())
            _write(root / "proc/driver/nvidia/gpus" / gpu.pci, information=text)


def _write_kfd(root, machine):
    kfd = root / "sys/devices/virtual/kfd/kfd"
    _write(root / "sys/module/amdgpu", version=machine.driver_version, initstate="live")
    _write(kfd / "proc")
    _link(root / "sys/class/kfd/kfd", kfd)
    for socket in (0, 1):
        _write(kfd / f"topology/nodes/{socket}", gpu_id=0, name="", properties="cpu_cores_count 48\nsimd_count 0")
    nodes = {number: gpu for number, gpu in enumerate(machine.gpus, start=2) if not gpu.lost}
    for number, gpu in nodes.items():
        node = kfd / f"topology/nodes/{number}"
        _write(node, gpu_id=1000 + number, name="ip discovery", properties=_kfd_properties(gpu, number))
        peers = [(other, 11) for other in nodes if other != number] if machine.interconnect == "xgmi" else []
        for link, (other, kind) in enumerate([(max(gpu.numa, 0), 2), *peers]):
            _write(node / f"io_links/{link}", properties=f"type {kind}\nnode_from {number}\nnode_to {other}")
    for index, pid in machine.jobs:
        _write(kfd / f"proc/{pid}", **{f"vram_{1002 + index}": 1 << 30})


def _kfd_properties(gpu, number):
    digits = gpu.arch[3:]
    properties = {
        "cpu_cores_count": 0,
        "simd_count": 1216,
        "gfx_target_version": int(digits[:-2]) * 10000 + int(digits[-2], 16) * 100 + int(digits[-1], 16),
        "vendor_id": 0x1002,
        "device_id": _DEVICE_IDS.get(gpu.name, _UNLISTED_DEVICE),
        "location_id": int(gpu.pci[5:7], 16) << 8 | int(gpu.pci[8:10], 16) << 3,
        "domain": int(gpu.pci[:4], 16),
        "drm_render_minor": 126 + number,
        "unique_id": 0x1000 + number,
    }
    return "\n".join(f"{key} {value}" for key, value in properties.items())


def _write_port(root, machine, port: Port, number):
    gpu = None if port.near_gpu is None or port.near_gpu >= len(machine.gpus) else machine.gpus[port.near_gpu]
    device = _write_device(
        root,
        _switch(root, gpu.beside or gpu.pci if gpu else port.pci),
        port.pci,
        vendor=0x1D0F if port.driver == "efa" else 0x15B3,
        device=0xEFA1 if port.driver == "efa" else 0x1021,
        pci_class="0x020700" if port.link_layer == "InfiniBand" else "0x020000",
        numa=gpu.numa if gpu else 0,
        driver=port.driver,
        width=port.pcie_width,
    )
    (device / "vpd").write_bytes(b"\x82\x0a\x00ConnectX-7" + (b"VA\x0bSMDL=SW_MNG" if port.management else b""))
    adapter = device / "infiniband" / port.device
    _write(
        adapter / "ports/1",
        state="4: ACTIVE" if port.active else "1: DOWN",
        phys_state="5: LinkUp" if port.active else "3: Disabled",
        link_layer=port.link_layer,
        rate=f"{port.rate_gbps} Gb/sec (4X NDR)",
        lid="0x0" if port.link_layer != "InfiniBand" else hex(number + 1 if port.active else 0xFFFF),
    )
    _write(adapter / "ports/1/counters", link_downed=port.link_downed, symbol_error=0)
    _write(adapter, node_guid=f"a088:c203:0000:{int(port.pci[5:7], 16):04x}")
    _link(adapter / "device", device)
    _link(root / "sys/class/infiniband" / port.device, adapter)
    netdev = f"{'eth' if port.link_layer == 'Ethernet' else 'ib'}{number}"
    _write(device / "net" / netdev, dev_port=0)
    _write_gids(adapter / "ports/1", port, netdev, number)


def _write_gids(folder, port, netdev, number):
    """Each address of a RoCE port has two entries, v1 and v2. A gid_index below 2 leaves no routable one."""
    local = f"fe80:0000:0000:0000:0000:00ff:fe00:{number + 1:04x}"
    routable = f"0000:0000:0000:0000:0000:ffff:c000:02{number + 1:02x}"
    table = {0: (local, "IB/RoCE v1")}
    if port.link_layer == "Ethernet":
        table[1] = (local, "RoCE v2")
        if port.gid_index >= 2:
            table.update({port.gid_index - 1: (routable, "IB/RoCE v1"), port.gid_index: (routable, "RoCE v2")})
    _write(folder / "gids", **dict.fromkeys(map(str, range(_GID_TABLE_SIZE)), _ZERO_GID))
    for index, (gid, kind) in table.items():
        _write(folder / "gids", **{str(index): gid})
        _write(folder / "gid_attrs/types", **{str(index): kind})
        if port.link_layer == "Ethernet":
            _write(folder / "gid_attrs/ndevs", **{str(index): netdev})
