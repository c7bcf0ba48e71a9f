"""Machines with the known faults of GPUs, their driver, PCIe and NVLink."""

import struct
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

from ansible_collections.gpufabric.stack.plugins.module_utils._facts import collect as collect_module
from support.gpu_diagnosis import (
    LiveTree,
    host_tree,
    unforked,
)
from support.lab import machines

H100 = replace(machines.H100_PAIR, ports=())
RAIL = replace(H100, ports=machines.H100_PAIR.ports[:1])
B200 = replace(machines.B200_PAIR, ports=machines.B200.ports[-1:])
TRAY = replace(H100, gpus=machines.GB200.gpus[:2])
AMD = replace(machines.MI300X_PAIR, ports=())
DEVICES = "/sys/bus/pci/devices"
ROOT_PORT = "/sys/devices/pci0000:15/0000:15:01.0"  # above GPU 0
SWITCH = f"{ROOT_PORT}/0000:16:00.0"
GPU_PORT = f"{SWITCH}/0000:17:02.0"
SWITCHES = {"/proc/driver/nvidia-nvswitch/devices/0000:07:00.0/information": ""}
MANAGER = {"/proc/70/comm": "nv-fabricmanage"}
NVLSM = {"/opt/nvidia/nvlsm/sbin/nvlsm": "", "/sys/class/infiniband_mad/abi_version": "5"}
GUEST = {"/proc/cpuinfo": "processor\t: 0\nflags\t\t: fpu hypervisor lahf_lm\n"}
TRANSLATED = {f"{DEVICES}/0000:18:00.0/iommu_group/type": "DMA-FQ"}
NODES, CHANNEL = "/etc/nvidia-imex/nodes_config.cfg", "/dev/nvidia-caps-imex-channels/channel0"
IMEX = {
    "/proc/71/comm": "nvidia-imex",
    "/proc/devices": "Character devices:\n195 nvidia\n234 nvidia-caps-imex-channels\n",
    NODES: "# rack 1\n192.0.2.1\n192.0.2.2\n",
    CHANNEL: "",
}
OK = {"status": "ok", "detail": None}
DROPPED = {"status": "dropped", "detail": "the pattern did not arrive"}


def read(machine, files=None, nvml=None, links=None):
    """The facts of a machine. nvml is what NVML answers."""
    answering = mock.patch.object(collect_module, "read_nvidia", return_value=nvml)
    with tempfile.TemporaryDirectory() as folder, unforked(), answering:
        root = host_tree(Path(folder), machine, files)
        for name, target in (links or {}).items():
            (root / name).symlink_to(target)
        return collect_module.collect(sysroot=LiveTree(root) if nvml else str(root))


def probe(link="nvswitch", pair=OK, code=0, library="/usr/lib/libcuda.so.1", mig=False, **top):
    """What the peer probe returns for two GPUs."""
    pairs = [{"source": 0, "target": 1, "link": link, "can_access": pair["status"] != "no_access", **pair}]
    started = {"status": "failed", "detail": f"error {code}"} if code else OK
    return {
        **dict.fromkeys(("inventory_error", "visible_devices", "compat")),
        **{"require": "auto", "move_data": True, "unreachable": [], "ipc": OK},
        "driver": {**started, "code": code, "library": library, "version": "13.0"},
        "gpus": [{"index": index, "mig": mig, "visible": True, **OK} for index in range(2)],
        "pairs": [] if code or mig else pairs,
        **top,
    }


def acs(control):
    """A port's configuration space, in which ACS follows another capability."""
    capabilities = struct.pack("<I60xIHH", 0x140 << 20 | 0x10001, 0x1000D, 0x5F, control)
    return (bytes(0x100) + capabilities).ljust(4096, b"\0")


def manager_package(version):
    stanza = "Package: nvidia-fabricmanager{}\nStatus: hold ok installed\nArchitecture: amd64\nVersion: {}-1\n\n"
    return {"/var/lib/dpkg/status": stanza.format("-dev-580", "1.0") + stanza.format("-580", version)}
