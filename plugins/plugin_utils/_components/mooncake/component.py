"""Mooncake's transfer engine, which moves a KV cache between nodes."""

from __future__ import annotations

from ..._config.pins import os_packages
from ..._model.node import Target
from ..makers_wheel import TransferWheel, has_vendors_verbs


class Mooncake(TransferWheel):
    name = "mooncake"

    def system_packages(self, target: Target) -> list[str]:
        """It links libibverbs and libmlx5 even where it only uses TCP."""
        verbs = [] if has_vendors_verbs(target) else os_packages("verbs_library", "verbs_providers")
        return [*super().system_packages(target), *verbs]
