"""What a simulated machine is. One description drives the fake sysfs tree and the simulated GPU libraries."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Gpu:
    name: str
    arch: str  # sm_90 or gfx942
    pci: str  # 0000:18:00.0
    numa: int = 0
    beside: str | None = None  # on the PCIe switch of the GPU with that address
    mig: bool = False
    lost: bool = False  # on the PCI bus, but the driver cannot reach it
    fixed_clocks: bool = False  # the card supports no clock setting
    pcie_width: int = 16  # of 16
    nvlinks_down: int = 0  # the first so many
    uncorrected_errors: int = 0
    remap_pending: bool = False
    remap_failed: bool = False
    recovery_action: int = 0  # as NVML numbers them


@dataclass(frozen=True)
class Port:
    device: str
    pci: str
    near_gpu: int | None = None  # shares a PCIe switch with that GPU
    link_layer: str = "InfiniBand"
    rate_gbps: int = 400
    active: bool = True
    gid_index: int = 3  # where an Ethernet port has its routable RoCE v2 GID
    driver: str = "mlx5_core"
    management: bool = False  # an NVSwitch management port
    pcie_width: int = 16  # of 16
    link_downed: int = 0


@dataclass(frozen=True)
class Machine:
    gpus: tuple[Gpu, ...] = ()
    ports: tuple[Port, ...] = ()
    interconnect: str = "pcie"  # nvswitch, nvlink_pairs (0-1, 2-3, ...), pcie or xgmi
    pcie_peer_access: bool = True  # whether pairs without NVLink offer peer access
    driver_version: str = "580.178.04"
    driver_cuda: str = "13.0"
    driver_flavor: str = "open"
    driver_params: dict[str, str] = field(default_factory=dict)
    jobs: tuple[tuple[int, int], ...] = ()  # (GPU index, pid)
    exclusive_mode: bool = False  # each GPU admits one process
    nvlinks: int = 18  # of each GPU on an NVSwitch
    coherent_memory: bool = False  # the GPUs have NUMA nodes of their own, as beside a Grace CPU
    clique: int = 1  # in the NVSwitch fabric
    # Faults
    fabric_stuck: bool = False  # the GPUs wait to join the NVSwitch fabric; see also cuinit_error
    fabric_error: int = 0  # the NVML status with which joining ended
    cuinit_error: int = 0  # or hipInit's
    compat_cuda: str | None = None  # compat libraries of this CUDA version are present, and work
    nvml_error: int = 0
    hang_in: str | None = None  # the library call that never returns, such as cuInit or nvmlInit_v2
    crash_in: str | None = None
    missing_pairs: tuple[tuple[int, int], ...] = ()
    dropped_writes: tuple[tuple[int, int], ...] = ()
    faulting_pairs: tuple[tuple[int, int], ...] = ()  # the write raises an error that poisons the process
    hanging_pairs: tuple[tuple[int, int], ...] = ()
    ipc_broken: bool = False
    multicast_error: int = 0  # of cuMulticastBindMem
    no_legacy_ipc: bool = False  # HIP IPC needs HSA_ENABLE_IPC_MODE_LEGACY=0
    clocks_denied: bool = False  # setting clocks or persistence needs a permission that the caller lacks
    no_application_clocks: bool = False
