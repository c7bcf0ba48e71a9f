"""NVSHMEM is removed like any install in the prefix, but needs less than its plan did."""

from __future__ import annotations

from ..._receipts.history import releases
from ..._receipts.records import Generation
from ..._undo.remover import PrefixRemover


class NvshmemRemover(PrefixRemover):
    @property
    def one_version(self) -> str:
        return "an NVSHMEM"

    def needs(self, prefix: str, receipt: Generation) -> set[str]:
        """It is only copied from the environment."""
        return super().needs(prefix, receipt) - ({"python_env"} if releases(receipt) else set())
