"""Remove the RDMA packages that gpufabric added, and its rule that keeps the devices' names."""

from __future__ import annotations

from ..._base.files import read_text
from ..._os_packages.database import PACKAGE_DB
from ..._undo.outcome import Outcome
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from .observe import UDEV_MASK


class RdmaRemover(Remover):
    def remove(self, removal: Removal) -> None:
        super().remove(removal)
        _remove_mask(removal.outcome)

    def remove_last(self, removal: Removal) -> None:
        """Another component may have kept rdma-core until now."""
        if removal.outcome.context.manage_system:
            removal.outcome.kept.pop(str(UDEV_MASK), None)
            _remove_mask(removal.outcome)


def _remove_mask(outcome: Outcome) -> None:
    """After the packages: while rdma-core stays, its rule would rename the devices at the next boot."""
    lines = (read_text(UDEV_MASK) or "").splitlines()
    if len(lines) == 1 and lines[0].startswith("# Written by gpufabric"):
        if "rdma-core" in set(PACKAGE_DB.installed_versions()) - outcome.gone:
            outcome.kept[str(UDEV_MASK)] = "rdma-core stays, and would rename the devices"
        else:
            outcome.discard(UDEV_MASK)
