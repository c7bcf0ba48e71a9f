"""The simulated machines. Add a fault to one with dataclasses.replace."""

from dataclasses import replace

from .machine import Gpu, Machine, Port

_BUSES = (0x18, 0x2A, 0x3A, 0x5D, 0x9A, 0xAB, 0xBA, 0xDB)


def _gpus(count, name, arch):
    """The second half sits on the second socket."""
    return tuple(Gpu(name, arch, f"0000:{_BUSES[i]:02x}:00.0", numa=2 * i // count) for i in range(count))


def _rails(count, **port):
    """One port beside each GPU."""
    return tuple(Port(f"mlx5_{i}", f"0000:{_BUSES[i] + 1:02x}:00.0", near_gpu=i, **port) for i in range(count))


_H100 = "NVIDIA H100 80GB HBM3"
_SWITCH_MANAGEMENT = tuple(Port(f"mlx5_{8 + i}", f"0000:05:00.{i}", rate_gbps=100, management=True) for i in range(4))

H100_NVSWITCH = Machine(_gpus(8, _H100, "sm_90"), _rails(8), interconnect="nvswitch")
# Two GPUs and two ports on each PCIe switch, as on Google's A3 Ultra and A4.
H100_TWO_A_SWITCH = replace(
    H100_NVSWITCH,
    gpus=tuple(replace(gpu, beside=H100_NVSWITCH.gpus[i - i % 2].pci) for i, gpu in enumerate(H100_NVSWITCH.gpus)),
)
_IBGDA = {"EnableStreamMemOPs": "1", "RegistryDwords": "PeerMappingOverride=1;"}
H100_PAIR = Machine(_gpus(2, _H100, "sm_90"), _rails(2), interconnect="nvswitch", driver_params=_IBGDA)
PCIE_PAIRS = Machine(
    _gpus(4, "NVIDIA A100 80GB PCIe", "sm_80"),
    _rails(1, link_layer="Ethernet", rate_gbps=100),
    interconnect="nvlink_pairs",
)
B200 = Machine(_gpus(8, "NVIDIA B200", "sm_100"), _rails(8) + _SWITCH_MANAGEMENT, interconnect="nvswitch")
# Each GPU and each NIC has a PCI domain of its own.
GB200 = Machine(
    tuple(Gpu("NVIDIA GB200", "sm_100", f"{d:04x}:01:00.0", numa=i // 2) for i, d in enumerate((0x8, 0x9, 0x18, 0x19))),
    tuple(Port(f"mlx5_{i}", f"{domain:04x}:03:00.0") for i, domain in enumerate((0x0, 0x2, 0x10, 0x12))),
    interconnect="nvswitch",
    coherent_memory=True,
)
MI300X = Machine(
    _gpus(8, "AMD Instinct MI300X", "gfx942"),
    _rails(8, link_layer="Ethernet"),
    interconnect="xgmi",
    driver_version="6.10.5",
)
SINGLE_H200 = Machine((Gpu("NVIDIA H200", "sm_90", "0000:00:06.0", numa=-1),))
NO_GPU = Machine()
B200_PAIR = replace(H100_PAIR, gpus=_gpus(2, "NVIDIA B200", "sm_100"))
BUSY_PAIR = replace(H100_PAIR, jobs=((0, 4242),))
MI355X = replace(MI300X, gpus=_gpus(8, "AMD Instinct MI355X", "gfx950"), driver_version="6.14.14")
MI300X_PAIR = replace(MI300X, gpus=_gpus(2, "AMD Instinct MI300X", "gfx942"), ports=MI300X.ports[:2])
MI355X_PAIR = replace(MI355X, gpus=_gpus(2, "AMD Instinct MI355X", "gfx950"), ports=MI355X.ports[:2])
