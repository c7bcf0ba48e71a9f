"""Stop the mesh's sshd, and remove its files and keys. It goes by the files, not by the receipt."""

from __future__ import annotations

from pathlib import Path

from ..._runtime.changes import BOOT_TARGET, UNITS
from ..._undo.files import prefixes_in
from ..._undo.outcome import SCRATCH
from ..._undo.removal import Removal
from ..._undo.remover import Remover
from .files import CLIENT_CONFIG, PID_FILE, UNIT, MeshFolder
from .server import RELOAD_DUE, holding, leave


class SshMeshRemover(Remover):
    def named_prefixes(self) -> list[str]:
        return prefixes_in(CLIENT_CONFIG, "/mesh/")

    def remove(self, removal: Removal) -> None:
        outcome, folder = removal.outcome, MeshFolder(removal.prefix)
        traces = (UNITS / UNIT, BOOT_TARGET / UNIT, CLIENT_CONFIG, Path(PID_FILE), folder.roster)
        keys = [path / "host.pub" for path in (folder.keys, folder.next_keys)]
        if any(path.exists() for path in (*traces, *keys, folder.path / ".lock")):
            with holding(outcome.context):
                leave(outcome, folder)
            outcome.discard(*(folder.path / name for name in (".trial", *SCRATCH)), RELOAD_DUE)
            outcome.tidy(folder.path)
