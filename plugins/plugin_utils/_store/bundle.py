"""A bundle on the controller: an artifact store, and a manifest that says what belongs in it."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, TypedDict

from ...module_utils._base.files import locked, read_json, sha256_of, write_atomically
from ...module_utils._base.formats import Commit, Form
from ...module_utils._base.problem import Problem
from ...module_utils._build.records import Checksum
from ...module_utils._build.store import Store
from ...module_utils._fetch.bundle_items import GATHER_AGAIN
from .._model.validation import Malformed, validated

FORMAT = 1
_LOCK_TIMEOUT = 60
ItemName = Annotated[str, Form("an item's name", r"[a-z_]+-[0-9a-f]{20}")]


class BundleItem(Checksum, total=False):
    label: str


class Manifest(TypedDict):
    """Its names become paths, and its commits become arguments."""

    format: int
    unfinished: list[str]  # the nodes that have yet to gather
    items: dict[ItemName, BundleItem]
    commits: dict[str, Commit]  # by repository and tag or branch
    foreseen: dict[str, ItemName]


class Bundle:
    def __init__(self, folder: str) -> None:
        self.store = Store(Path(os.path.expanduser(folder)).absolute())
        self._file = self.store.folder / "manifest.json"

    @cached_property
    def manifest(self) -> Manifest:
        stored = read_json(self._file)
        if stored is None:
            remedy = f"Set gpufabric_bundle to the folder that holds a bundle's manifest.json. {GATHER_AGAIN}"
            raise self._unusable("is missing or damaged", remedy)
        if stored.get("format") != FORMAT:
            raise self._unusable("has a format that this release does not know", "Use the release that made it.")
        try:
            return validated(Manifest, stored)
        except Malformed as fault:
            remedy = "Copy it again, or delete it and run playbooks/bundle.yml."
            raise self._unusable("is damaged", remedy, f": {fault}") from fault

    def require_whole(self) -> None:
        if hosts := self.manifest["unfinished"]:
            evidence = f"{self._file} lists as unfinished: {', '.join(hosts[:20])}"
            remedy = "Run playbooks/bundle.yml on those nodes again. Take a node that is gone out of that list."
            raise Problem("bundle_unfinished", "the bundle was not finished", evidence, remedy)

    def record(self, name: str) -> BundleItem | None:
        return self.manifest["items"].get(name)

    def real_name(self, artifact: str) -> str:
        """A key is only foreseen while the node's Python environment has yet to be made."""
        return self.manifest["foreseen"].get(artifact, artifact)

    def fault(self, name: str) -> str:
        """Empty when the item is whole. Reads all of it."""
        record, archive = self.record(name), self.store.archive(name)
        if record is None:
            return "was not gathered"
        try:
            return "" if archive.is_file() and sha256_of(archive) == record["sha256"] else _state_of(archive)
        except OSError as error:
            return f"cannot be read ({error.strerror})"

    @contextlib.contextmanager
    def changing(self) -> Iterator[Manifest]:
        with locked(self.store.folder, _LOCK_TIMEOUT):
            empty: Manifest = {"format": FORMAT, "unfinished": [], "items": {}, "commits": {}, "foreseen": {}}
            vars(self).pop("manifest", None)
            manifest = self.manifest if self._file.exists() else empty
            yield manifest
            write_atomically(self._file, json.dumps(manifest, indent=1, sort_keys=True))

    def _unusable(self, state: str, remedy: str, detail: str = "") -> Problem:
        return Problem("bundle_unusable", f"the bundle's manifest {state}", f"{self._file}{detail}", remedy)


def _state_of(archive: Path) -> str:
    return "is damaged" if archive.exists() else "is missing"
