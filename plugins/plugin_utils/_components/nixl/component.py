"""NIXL, which moves a KV cache between nodes. Its wheel brings its own UCX and verbs libraries."""

from __future__ import annotations

from ..._config.pins import os_packages
from ..._model.node import Target
from ..makers_wheel import TransferWheel


class Nixl(TransferWheel):
    name = "nixl"

    def system_packages(self, target: Target) -> list[str]:
        """On EFA jobs use its libfabric plugin, which links the system's hwloc."""
        return os_packages("hwloc_library") if target.facts["rdma"]["stack"] == "efa" else []
