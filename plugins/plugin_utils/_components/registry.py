"""Every component, each after those that it needs. _planning/turns.py takes the order of a run from this."""

from __future__ import annotations

from .._model.component import Component
from .aiter.component import Aiter
from .deepep.component import DeepEp
from .extras.component import Extras
from .gdrcopy.component import GdrCopy
from .gpu_clocks.component import GpuClocks
from .gpudirect.component import GpuDirect
from .job_env.component import JobEnv
from .mooncake.component import Mooncake
from .mori.component import Mori
from .mscclpp.component import Mscclpp
from .nixl.component import Nixl
from .node_health.component import NodeHealth
from .nvshmem.component import Nvshmem
from .pplx.component import Pplx
from .python_env.component import PythonEnv
from .rdma.component import Rdma
from .sglang_rocm.component import SglangRocm
from .ssh_mesh.component import SshMesh

COMPONENTS: dict[str, Component] = {
    component.name: component
    for component in (
        Rdma(),
        GpuDirect(),
        GdrCopy(),
        PythonEnv(),
        Nvshmem(),
        DeepEp(),
        Pplx(),
        Mscclpp(),
        Nixl(),
        Mooncake(),
        Mori(),
        Aiter(),
        SglangRocm(),
        Extras(),
        GpuClocks(),
        JobEnv(),
        SshMesh(),
        NodeHealth(),
    )
}
