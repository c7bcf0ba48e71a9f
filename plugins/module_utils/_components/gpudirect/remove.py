"""Remove the boot unit and the driver's options. It goes by the files, not by the receipt."""

from __future__ import annotations

from pathlib import Path

from ..._base.files import read_text
from ..._base.finding import Finding
from ..._kernel.driver_options import OUR_FILE, initramfs_marker
from ..._undo.outcome import Outcome
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from .ensure import set_up

REBOOT_NOTE = Path("/run/gpufabric-reboot-required")  # the reboot takes it away


class GpuDirectRemover(Remover):
    def remove(self, removal: Removal) -> None:
        outcome, marker = removal.outcome, initramfs_marker(removal.prefix)
        if Path(OUR_FILE).exists() or read_text(marker):
            outcome.gone.add(OUR_FILE)
            if not outcome.context.check_mode:
                REBOOT_NOTE.touch()
        set_up(outcome, None, "")
        outcome.discard(marker)
        outcome.tidy(marker.parent)

    def report_pending(self, outcome: Outcome) -> None:
        if REBOOT_NOTE.exists() or OUR_FILE in outcome.gone:
            summary, evidence = "the driver keeps the IBGDA options until the next boot", f"{OUR_FILE} is removed"
            outcome.findings.append(
                Finding("reboot_required", "warning", summary, evidence, "Reboot the node.").record()
            )
