"""A bundle on the controller: an artifact store, and a manifest that says what belongs in it."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ...module_utils._base.files import locked, read_json, sha256_of, write_atomically
from ...module_utils._base.problem import Problem
from ...module_utils._build.store import Store
from ...module_utils._fetch.bundle_items import GATHER_AGAIN

FORMAT = 1
_NAME = re.compile(r"[a-z_]+-[0-9a-f]{20}")
_LOCK_TIMEOUT = 60


class Bundle:
    def __init__(self, folder: str) -> None:
        self.store = Store(Path(os.path.expanduser(folder)).absolute())
        self._file = self.store.folder / "manifest.json"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        manifest = read_json(self._file)
        if manifest is None:
            raise self._unusable("is missing or damaged", f"Correct gpufabric_bundle. {GATHER_AGAIN}")
        if manifest.get("format") != FORMAT:
            raise self._unusable("has a format that this release does not know", "Use the release that made it.")
        if not _is_sound(manifest):
            raise self._unusable("is damaged", "Copy it again, or delete it and run playbooks/bundle.yml.")
        return manifest

    def require_whole(self) -> None:
        if hosts := self.manifest["unfinished"]:
            evidence = f"{self._file} lists as unfinished: {', '.join(map(str, hosts[:20]))}"
            remedy = "Run playbooks/bundle.yml on those nodes again. Take a node that is gone out of that list."
            raise Problem("bundle_unfinished", "the bundle was not finished", evidence, remedy)

    def record(self, name: str) -> dict[str, Any] | None:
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
    def changing(self) -> Iterator[dict[str, Any]]:
        with locked(self.store.folder, _LOCK_TIMEOUT):
            empty = {"format": FORMAT, "unfinished": [], "items": {}, "commits": {}, "foreseen": {}}
            vars(self).pop("manifest", None)
            manifest = self.manifest if self._file.exists() else empty
            yield manifest
            write_atomically(self._file, json.dumps(manifest, indent=1, sort_keys=True))

    def _unusable(self, state: str, remedy: str) -> Problem:
        return Problem("bundle_unusable", f"the bundle's manifest {state}", str(self._file), remedy)


def _state_of(archive: Path) -> str:
    return "is damaged" if archive.exists() else "is missing"


def _is_sound(manifest: dict[str, Any]) -> bool:
    """Names become paths, and commits become arguments."""
    try:
        return (
            isinstance(manifest["unfinished"], list)
            and all(_NAME.fullmatch(name) for name in (*manifest["items"], *manifest["foreseen"].values()))
            and all(is_record(record) for record in manifest["items"].values())
            and all(re.fullmatch("[0-9a-f]{40}", commit) for commit in manifest["commits"].values())
        )
    except (KeyError, TypeError, AttributeError):
        return False


def is_record(told: dict[str, Any]) -> bool:
    return bool(re.fullmatch("[0-9a-f]{64}", str(told.get("sha256")))) and isinstance(told.get("size"), int)
