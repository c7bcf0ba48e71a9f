"""The words of the peer findings that differ between CUDA and HIP."""

from __future__ import annotations

from typing import NamedTuple

from .driver_findings import RELOAD, RELOAD_AMD


class Wording(NamedTuple):
    runtime: str
    fast_link: str
    work: str  # what a GPU runs to write
    no_inventory: tuple[str, str, str]  # id, summary, remedy
    topology_tool: str
    fast_link_remedy: str
    hidden_remedy: str
    work_remedy: str
    ipc_remedy: str


CUDA = Wording(
    runtime="CUDA",
    fast_link="NVLink",
    work="kernel",
    no_inventory=(
        "nvml_unavailable",
        "NVML does not answer, so links and MIG are unknown",
        "Make nvidia-smi work. After a driver upgrade, that takes a reboot.",
    ),
    topology_tool="nvidia-smi topo -p2p w",
    fast_link_remedy="Check nvidia-smi nvlink -s, the fabric manager's log and the kernel log for Xid messages.",
    hidden_remedy=f"Check that this user and its cgroup may open every /dev/nvidia* device. {RELOAD}",
    work_remedy=f"Check the GPU's free memory and compute mode, and that libnvidia-ptxjitcompiler is there. {RELOAD}",
    ipc_remedy="In a container, try the host's IPC and PID namespaces. Otherwise read the kernel log for Xid messages.",
)
HIP = Wording(
    runtime="HIP",
    fast_link="xGMI",
    work="copy",
    no_inventory=(
        "kfd_unavailable",
        "KFD's topology cannot be read, so links are unknown",
        "Check that /sys/class/kfd is there and readable.",
    ),
    topology_tool="amd-smi topology",
    fast_link_remedy="Check amd-smi xgmi, and the kernel log for amdgpu messages.",
    hidden_remedy=f"Check that this user and its cgroup may open every /dev/dri/renderD* device. {RELOAD_AMD}",
    work_remedy=f"Check the GPU's free memory, and that this ROCm supports the GPU. {RELOAD_AMD}",
    ipc_remedy=(
        "If the evidence names a value of HSA_ENABLE_IPC_MODE_LEGACY that works, set it for jobs; images often set "
        "the other. Otherwise boot with iommu=pt, and in a container try the host's IPC and PID namespaces."
    ),
)
