"""Remove GDRCopy by its files, not by its receipt, and roll it back by installing the earlier artifact again."""

from __future__ import annotations

from pathlib import Path

from ..._base.files import read_text
from ..._base.problem import Problem
from ..._base.process import run
from ..._build.store import local_store
from ..._kernel import gdrdrv_node, modules
from ..._os_packages.database import PACKAGE_DB
from ..._receipts.history import artifact
from ..._receipts.records import Generation
from ..._runtime.context import Context
from ..._undo.files import prefixes_in
from ..._undo.os_packages import remove_packages
from ..._undo.outcome import SCRATCH, Outcome
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from . import dkms
from .observe import GDRCOPY_PACKAGES, gdrcopy_marker
from .packages import ensure_gdrcopy
from .places import DKMS_OVERRIDE, NODE_SCRIPT, SOURCE_FINDER, UNIT


class GdrCopyRemover(Remover):
    recovers_by_itself = True

    def named_prefixes(self) -> list[str]:
        return prefixes_in(Path(DKMS_OVERRIDE), "/libexec/")

    def remove(self, removal: Removal) -> None:
        outcome, marker, libexec = removal.outcome, gdrcopy_marker(removal.prefix), Path(removal.prefix, "libexec")
        left = set(GDRCOPY_PACKAGES).intersection(PACKAGE_DB.installed_versions())
        if marker.exists():
            left -= remove_packages(outcome, GDRCOPY_PACKAGES, ())
            for name in left:
                outcome.kept.setdefault(f"the package {name}", "the node had it before")
        outcome.boot_unit(UNIT, None)
        if "gdrdrv-dkms" in left and Path(DKMS_OVERRIDE).exists():
            outcome.kept[DKMS_OVERRIDE] = "gdrdrv-dkms stays, and is built with it"
        elif (libexec / SOURCE_FINDER).exists() or str(libexec) in (read_text(Path(DKMS_OVERRIDE)) or ""):
            if marker.exists():
                _unload(outcome)
            outcome.discard(Path(DKMS_OVERRIDE), libexec / SOURCE_FINDER)
        outcome.discard(libexec / NODE_SCRIPT, marker, *(marker.with_name(name) for name in SCRATCH))
        outcome.tidy(marker.parent)

    def remove_last(self, removal: Removal) -> None:
        removal.outcome.discard(Path(removal.prefix, dkms.KEPT_LOG))

    def fault(self, prefix: str, version: Generation) -> str | None:
        name = artifact(self.name, version) or ""
        return None if local_store(prefix).verified(name) else f"the artifact {name} is missing or damaged"

    def activate(self, context: Context, version: Generation) -> None:
        ensure_gdrcopy(context, artifact(self.name, version) or "", version["evidence"]["packages"], reinstall=False)


def _unload(outcome: Outcome) -> None:
    if modules.is_loaded("gdrdrv") and outcome.note("gdrdrv", "loaded\n", "not loaded\n"):
        answer = run(["rmmod", "gdrdrv"])
        if answer.rc != 0:
            remedy = "Run again when nothing has /dev/gdrdrv open."
            raise Problem("deferred", "gdrdrv is still in use", answer.last_line, remedy)
    outcome.discard(Path(gdrdrv_node.PATH))
