"""What became of each extra, by its key, and whether that still holds.

The record of packages is in the environment, so that all nodes which share it agree. That of files is under the prefix.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from ..._base.as_user import as_user
from ..._base.files import read_json, read_text, write_atomically
from ..._base.owner import controlling_user
from ..._base.release import FileDescription, difference
from ..._python.layout import FOLDER, ITEM_RECORD

if TYPE_CHECKING:
    from ..._base.finding import FindingRecord
    from ..._python.floors import Floor
    from ..._python.list_probe import Installed
    from ..._python.records import Interpreter

FORMAT = 1
COMMIT_NOTE = ".git/gpufabric-commit"


class Entry(TypedDict, total=False):
    """Of an extra that failed, only `failure`. Of a file, `path` and `file`. Of a package, all the rest and `path`."""

    failure: FindingRecord
    path: str | None
    file: FileDescription
    name: str
    version: str
    origin: str | None
    commit: str | None
    dependencies: list[str]
    floors: list[Floor]


class Record:
    def __init__(self, folder: Path, uid: int | None) -> None:
        self._path, self._uid = folder / ITEM_RECORD, uid
        stored = as_user(uid, lambda: read_json(self._path), 60) or {}
        self.items: dict[str, Entry] = stored.get("items", {})
        self.first_checksums: dict[str, str] = stored.get("first_checksums", {})

    def save(self) -> None:
        content = {"format": FORMAT, "items": self.items, "first_checksums": self.first_checksums}
        text = json.dumps(content, indent=1, sort_keys=True)

        def write() -> None:
            if read_text(self._path) != text:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, text)

        as_user(self._uid, write)


def package_record(python: Interpreter) -> Record:
    return Record(Path(python["site_packages"], FOLDER, "extras"), python["uid"])


def file_record(prefix: str) -> Record:
    return Record(Path(prefix, "extras"), None)


def package_fault(entry: Entry, installed: dict[str, Installed], uid: int) -> str | None:
    for name in [entry["name"], *entry["dependencies"]]:
        if name not in installed or not installed[name]["whole"]:
            return f"{name} is missing"
    found = installed[entry["name"]]
    if found["version"] != entry["version"] or found["origin"] != entry["origin"]:
        return f"another {entry['name']} ({found['version']}) is installed"
    if entry["path"] and checked_out(Path(entry["path"]), uid) != entry["commit"]:
        return f"the checkout {entry['path']} is missing"
    return None


def checked_out(path: Path, uid: int) -> str | None:
    """The commit that gpufabric put there, if it did."""
    return as_user(uid, lambda: read_text(path / COMMIT_NOTE), 60)


def file_fault(entry: Entry) -> str | None:
    path = str(entry["path"])
    return as_user(controlling_user(path), lambda: difference(Path(path), entry["file"]))
