"""Each component's own findings. Only the catalogue imports this."""

from __future__ import annotations

from .aiter import findings as aiter
from .deepep import findings as deepep
from .extras import findings as extras
from .gdrcopy import findings as gdrcopy
from .gpu_clocks import findings as gpu_clocks
from .gpudirect import findings as gpudirect
from .job_env import findings as job_env
from .mscclpp import findings as mscclpp
from .node_health import findings as node_health
from .nvshmem import findings as nvshmem
from .pplx import findings as pplx
from .python_env import findings as python_env
from .rdma import findings as rdma
from .sglang_rocm import findings as sglang_rocm
from .ssh_mesh import findings as ssh_mesh

ENTRIES = (
    aiter.ENTRIES,
    deepep.ENTRIES,
    extras.ENTRIES,
    gdrcopy.ENTRIES,
    gpu_clocks.ENTRIES,
    gpudirect.ENTRIES,
    job_env.ENTRIES,
    mscclpp.ENTRIES,
    node_health.ENTRIES,
    nvshmem.ENTRIES,
    pplx.ENTRIES,
    python_env.ENTRIES,
    rdma.ENTRIES,
    sglang_rocm.ENTRIES,
    ssh_mesh.ENTRIES,
)
