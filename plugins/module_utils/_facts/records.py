"""The facts of a node. A fact that could not be read is null, and `unknown` says why."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._base.formats import Abi, AbsolutePath, Arch, Capability, Version
from .._gpu.records import DriverError, GpuCounters

Platform = Literal["cuda", "rocm", "none"]
ToolkitKind = Literal["cuda", "rocm"]
DriverFlavor = Literal["open", "proprietary", "amdgpu"]
Scheduler = Literal["slurm", "kubernetes"]
RdmaStack = Literal["none", "distro", "mlnx_ofed", "doca", "efa"]
Distance = Literal["PXB", "PHB", "NODE", "SYS"]


class OperatingSystem(TypedDict):
    id: str | None
    version: str | None
    like: list[str] | None
    kernel: str | None
    machine: str | None
    hostname: str | None
    boot_id: str | None
    glibc: str | None
    cpus: int | None
    memory_mb: int | None
    systemd: bool | None
    container: str | None
    apt: bool | None
    root: bool | None


class Gpu(TypedDict):
    index: int
    name: str | None
    pci: str | None
    arch: Arch | None
    uuid: str | None
    mig: bool | None
    numa: int | None


class LostGpu(TypedDict):
    pci: str | None
    reason: str


class Driver(TypedDict):
    version: str | None
    flavor: DriverFlavor | None
    cuda: Version | None
    ibgda_options: bool | None
    params: dict[str, str] | None
    library_version: str | None
    error: DriverError | None


class Hardware(TypedDict):
    platform: Platform
    gpus: list[Gpu]
    lost_gpus: list[LostGpu]
    driver: Driver | None


class Toolkit(TypedDict):
    kind: ToolkitKind
    home: AbsolutePath
    source: str
    version: Version | None
    archs: list[Arch] | None
    cccl: AbsolutePath | None
    compat: AbsolutePath | None


class Toolkits(TypedDict):
    toolkit: Toolkit | None
    toolkits: list[Toolkit]


class AmdCard(TypedDict):
    index: int
    partitions: int
    compute_partition: str | None
    memory_partition: str | None
    xgmi: list[int]
    render_nodes: list[str]


class DeniedDevice(TypedDict):
    path: str
    gid: int
    mode: str


class DeviceAccess(TypedDict):
    user: str
    denied: list[DeniedDevice]
    missing: list[str]


class Amd(TypedDict):
    cards: list[AmdCard]
    access: DeviceAccess | None


class Torch(TypedDict):
    version: Version | None
    cuda: Version | None
    hip: str | None
    archs: list[Capability] | None
    requires: dict[str, str]


class _Requires(TypedDict, total=False):
    requires: dict[str, str]  # only of DeepEP and the engines that use it


class Package(_Requires):
    version: str  # as the package states it, so it may be no version
    location: str


class NvidiaWheel(TypedDict):
    version: Version
    distribution: str
    path: str


class LinkedNvshmem(TypedDict):
    path: str
    version: Version | None


class DeepEp(TypedDict):
    extension: str
    generation: Literal[1, 2]
    cubins: list[int]  # 90 stands for sm_90
    ptx: list[int]
    interface: list[str] | None
    links_nvshmem: bool
    nvshmem: LinkedNvshmem | None


class Python(TypedDict):
    executable: AbsolutePath
    uid: int
    owner: str
    version: Version
    abi: Abi
    prefix: AbsolutePath
    site_packages: AbsolutePath
    kind: Literal["venv", "conda", "system"]
    externally_managed: bool
    headers: bool
    shared: str | None
    torch: Torch | None
    nvshmem: NvidiaWheel | None
    nccl: NvidiaWheel | None
    packages: dict[str, Package]
    deepep: DeepEp | None


class Port(TypedDict):
    device: str
    port: int
    active: bool | None
    state: str | None
    physical_state: str | None
    lid: int | None
    firmware: str | None
    link_layer: str | None
    rate_gbps: float | None
    gid_index: int | None
    driver: str | None
    pci: str | None
    netdev: str | None
    management: bool | None
    nearest_gpu: int | None
    gpu_distances: list[Distance | None] | None
    device_file: bool | None


class Rdma(TypedDict):
    stack: RdmaStack | None
    stack_version: str | None
    ports: list[Port]


class Busy(TypedDict):
    state: bool | None
    reasons: list[str]


class Workload(TypedDict):
    busy: Busy
    scheduler: Scheduler | None


class PcieLink(TypedDict):
    pci: str
    width: int
    max_width: int
    port_width: int | None


class PcieDevice(TypedDict):
    name: str
    pci: str
    model: str | None
    iommu: str | None
    links: list[PcieLink]


class AcsPort(TypedDict):
    pci: str
    control: int | None


class Pcie(TypedDict):
    virtual: bool
    devices: list[PcieDevice]
    acs: list[AcsPort]


class FabricManager(TypedDict):
    running: bool | None
    version: str | None
    lacks: list[str]


class ImexChannel(TypedDict):
    name: str
    major: int | None


class Imex(TypedDict):
    running: bool | None
    enabled: bool
    nodes_file: str
    nodes: list[str] | None
    major: int | None
    channels: list[ImexChannel] | None


class Docker(TypedDict):
    systemd_scopes: int
    device_links: bool
    cdi: bool


class GpuHealth(TypedDict):
    gpus: list[GpuCounters] | None
    pcie: Pcie
    fabric_manager: FabricManager | None
    imex: Imex | None
    docker: Docker | None


class _Ignored(TypedDict, total=False):
    ignored: str | None  # of SSH sessions: a file that raises the limit in vain


class Memlock(_Ignored):
    path: str
    bytes: int


class Gid(TypedDict):
    address: str
    type: str | None
    routable: bool


class _Gids(TypedDict, total=False):
    gids: dict[str, Gid | None]  # by port, for a variable that fixes a GID index


class JobVariable(_Gids):
    source: str
    value: str


class SocketVariable(TypedDict):
    source: str
    value: str
    selects: list[str] | None


class LoopbackName(TypedDict):
    address: str
    interface: str | None  # the one that other nodes would reach


class RoceInterface(TypedDict):
    interface: str
    mtu: int | None
    address: str | None
    subnet: str | None
    answers_any_arp: bool | None


class _Addresses(TypedDict, total=False):
    addresses: list[str]


class Network(_Addresses):
    variables: dict[str, SocketVariable]
    loopback_name: LoopbackName | None
    roce: dict[str, RoceInterface]  # by port


class Firewall(TypedDict):
    name: str
    policy: str
    first_port: int
    last_port: int


class SharedMemory(TypedDict):
    bytes: int
    free_bytes: int | None
    read_only: bool


class _JobNeeds(TypedDict, total=False):  # the first release did not read these
    network: Network
    firewall: Firewall | None
    shm: SharedMemory | None
    need_open_module: list[str]


class HostHealth(_JobNeeds):
    memory_peers: list[str]
    gdrdrv_fault: str | None
    uverbs_loaded: bool | None
    missing_providers: dict[str, str] | None
    small_memlock: Memlock | None
    variables: dict[str, JobVariable]


class TargetContainer(TypedDict):
    name: str
    id: str
    os: OperatingSystem


class _AddedByController(TypedDict, total=False):
    container: TargetContainer


class Facts(Hardware, Toolkits, Workload, _AddedByController):
    os: OperatingSystem
    amd: Amd | None
    python: Python | None
    rdma: Rdma
    gpu_health: GpuHealth | None
    host_health: HostHealth | None
    unknown: dict[str, str]
