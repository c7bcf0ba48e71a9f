"""The words of the peer findings that differ between CUDA and HIP."""

from __future__ import annotations

from typing import NamedTuple

RELOAD = "Read the kernel log for Xid messages, then drain the node and reboot it."
RELOAD_AMD = "Read the kernel log for amdgpu messages, then drain the node and reboot it."
PCIE_REMEDY = (
    "Boot with iommu=pt and turn PCIe ACS off on the switches above the GPUs (in a virtual machine, use ATS). "
    "Until then, set NCCL_P2P_DISABLE=1."
)


class Wording(NamedTuple):
    runtime: str
    fast_link: str
    work: str  # what a GPU runs to write
    topology_tool: str
    fast_link_remedy: str
    hidden_remedy: str
    work_remedy: str


CUDA = Wording(
    runtime="CUDA",
    fast_link="NVLink",
    work="kernel",
    topology_tool="nvidia-smi topo -p2p w",
    fast_link_remedy="Check nvidia-smi nvlink -s, the fabric manager's log and the kernel log for Xid messages.",
    hidden_remedy=f"Check that this user and its cgroup may open every /dev/nvidia* device. {RELOAD}",
    work_remedy=f"Check the GPU's free memory and compute mode, and that libnvidia-ptxjitcompiler is there. {RELOAD}",
)
HIP = Wording(
    runtime="HIP",
    fast_link="xGMI",
    work="copy",
    topology_tool="amd-smi topology",
    fast_link_remedy="Check amd-smi xgmi, and the kernel log for amdgpu messages.",
    hidden_remedy=f"Check that this user and its cgroup may open every /dev/dri/renderD* device. {RELOAD_AMD}",
    work_remedy=f"Check the GPU's free memory, and that this ROCm supports the GPU. {RELOAD_AMD}",
)
