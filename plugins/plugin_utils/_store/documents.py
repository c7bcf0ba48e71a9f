"""JSON that many nodes have alike, kept for the run in a folder, or in memory without one."""

from __future__ import annotations

import json
from pathlib import Path

from ...module_utils._base.files import read_json, write_atomically


class Documents:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._in_memory: dict[str, object] = {}

    def names(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("[!.]*")) if self._folder else []

    def path(self, name: str) -> str:
        return str(self._folder / name) if self._folder else name

    def put(self, name: str, document: object) -> None:
        self._in_memory[name] = document
        if self._folder and not (self._folder / name).exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._folder / name, json.dumps(document))

    def get(self, name: str) -> object:
        """None for an unknown name, which may be a node's word."""
        return read_json(self._folder / name) if self._folder and name.isalnum() else self._in_memory.get(name)
