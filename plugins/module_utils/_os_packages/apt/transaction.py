"""The apt transaction that gpufabric has under way. Its record outlasts a crash, and tells whose the damage is."""

from __future__ import annotations

import json
from pathlib import Path

from ..._base.files import read_json, remove, write_atomically
from .dpkg import unfinished_packages, was_interrupted


class Transaction:
    def __init__(self, prefix: str) -> None:
        self._path = Path(prefix, "transaction.json")
        record = read_json(self._path) or {}
        self.new: set[str] = set(record.get("new", ()))
        self.replaced: set[str] = set(record.get("replaced", ()))

    @property
    def is_open(self) -> bool:
        return bool(self.new or self.replaced)

    def begin(self, new: list[str], replaced: list[str]) -> None:
        self.new.update(new)
        self.replaced.update(replaced)
        record = {"format": 1, "new": sorted(self.new), "replaced": sorted(self.replaced)}
        write_atomically(self._path, json.dumps(record))

    def unfinished(self) -> set[str]:
        """Its own packages, and those whose trigger it set off, such as libc-bin."""
        packages = unfinished_packages() if self.is_open else {}
        return {name for name, in_trigger in packages.items() if in_trigger or name in self.new | self.replaced}

    def end_if_finished(self) -> None:
        if not was_interrupted() and not unfinished_packages().keys() & (self.new | self.replaced):
            remove(self._path)
            self.new, self.replaced = set(), set()
