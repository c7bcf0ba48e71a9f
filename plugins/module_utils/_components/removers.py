"""The components that have more to undo than their kind of install."""

from __future__ import annotations

from .._undo.remover import Remover
from .aiter.remove import AiterRemover
from .extras.remove import ExtrasRemover
from .gdrcopy.remove import GdrCopyRemover
from .gpu_clocks.remove import GpuClocksRemover
from .gpudirect.remove import GpuDirectRemover
from .job_env.remove import JobEnvRemover
from .node_health.remove import NodeHealthRemover
from .nvshmem.remove import NvshmemRemover
from .python_env.remove import PythonEnvRemover
from .rdma.remove import RdmaRemover
from .sglang_rocm.remove import SglangRocmRemover
from .ssh_mesh.remove import SshMeshRemover

REMOVERS: dict[str, type[Remover]] = {
    "aiter": AiterRemover,
    "extras": ExtrasRemover,
    "gdrcopy": GdrCopyRemover,
    "gpu_clocks": GpuClocksRemover,
    "gpudirect": GpuDirectRemover,
    "job_env": JobEnvRemover,
    "node_health": NodeHealthRemover,
    "nvshmem": NvshmemRemover,
    "python_env": PythonEnvRemover,
    "rdma": RdmaRemover,
    "sglang_rocm": SglangRocmRemover,
    "ssh_mesh": SshMeshRemover,
}
