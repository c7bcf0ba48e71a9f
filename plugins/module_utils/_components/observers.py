"""The components that look at more than the facts. Each says on the controller what it wants seen."""

from __future__ import annotations

from typing import Callable

from .aiter import observe as aiter
from .extras import observe as extras
from .gdrcopy import observe as gdrcopy
from .gpu_clocks import observe as gpu_clocks
from .job_env import observe as job_env
from .node_health import timer as node_health
from .rdma import observe as rdma
from .sglang_rocm import observe as sglang_rocm
from .ssh_mesh import observe as ssh_mesh

OBSERVERS: dict[str, Callable[..., object]] = {
    "aiter": aiter.observe,
    "extras": extras.observe,
    "gdrcopy": gdrcopy.observe,
    "gpu_clocks": gpu_clocks.observe,
    "job_env": job_env.observe,
    "node_health": node_health.observe,
    "rdma": rdma.observe,
    "sglang_rocm": sglang_rocm.observe,
    "ssh_mesh": ssh_mesh.observe,
}
