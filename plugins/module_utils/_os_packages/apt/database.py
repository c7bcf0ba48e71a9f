"""The packages of Debian and Ubuntu: their names, and which are installed."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Iterable

from . import dpkg

_PACKAGES = {
    "/usr/bin/ssh": "openssh-client",
    "/usr/sbin/sshd": "openssh-server",
    "Python.h": "python3-dev",
    "c++": "build-essential",
    "elfutils/*": "libdw-dev",
    "gelf.h": "libelf-dev",
    "libelf.h": "libelf-dev",
    "infiniband/verbs.h": "libibverbs-dev",
    "infiniband/mlx5dv.h": "libibverbs-dev",
    "infiniband/umad.h": "libibumad-dev",
    "libibverbs": "libibverbs-dev",
    "libmlx5": "libibverbs-dev",
    "libnuma": "libnuma-dev",
    "mpi.h": "libopenmpi-dev",
    "numa.h": "libnuma-dev",
    "rdma/fabric.h": "libfabric-dev",
    "rdma/rdma_cma.h": "librdmacm-dev",
}
# NVIDIA's packages, whose names end in the toolkit's version.
_TOOLKIT_PACKAGES = {
    "cublas*.h": "libcublas-dev",
    "cusolver*.h": "libcusolver-dev",
    "cusparse*.h": "libcusparse-dev",
    "cuda/std/*": "cuda-cccl",
    "cuda_runtime*.h": "cuda-cudart-dev",
    "libcuda": "cuda-driver-dev",
    "libcudart": "cuda-cudart-dev",
    "libnvidia-ml": "cuda-nvml-dev",
    "libnvtx3interop": "cuda-nvtx",
    "nvml.h": "cuda-nvml-dev",
    "nvtx3/*": "cuda-nvtx",
}


class DpkgDatabase:
    search_command = "apt-file search"

    def installed_versions(self) -> dict[str, str]:
        return dpkg.installed_versions()

    def lost_files(self, packages: Iterable[str]) -> dict[str, str]:
        return dpkg.lost_files(packages)

    def provider(self, need: str) -> str | None:
        return _look_up(_PACKAGES, need)

    def toolkit_provider(self, need: str) -> str | None:
        return _look_up(_TOOLKIT_PACKAGES, need)


def _look_up(table: dict[str, str], need: str) -> str | None:
    return next((package for pattern, package in table.items() if fnmatchcase(need, pattern)), None)
