"""Mooncake's transfer engine, which moves a KV cache between nodes."""

from __future__ import annotations

from ..._model.node import Target
from ..makers_wheel import TransferWheel, verbs_packages


class Mooncake(TransferWheel):
    name = "mooncake"

    def system_packages(self, target: Target) -> list[str]:
        """It links libibverbs and libmlx5 even where it only uses TCP."""
        return [*super().system_packages(target), *verbs_packages(target)]
