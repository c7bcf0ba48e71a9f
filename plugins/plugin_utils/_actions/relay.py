"""The controller's side of building once: a lock for each key, and a store that lasts as long as the run."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Protocol

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ...module_utils._base.files import locked, read_json, write_atomically
from ...module_utils._base.problem import Problem
from ...module_utils._base.trees import pack
from ...module_utils._build.records import (
    ArtifactRecord,
    ArtifactRequest,
    ArtifactResult,
    BuildRequest,
    Checksum,
    Patch,
)
from ...module_utils._build.store import Store
from ...module_utils._fetch.records import Location
from .._model.artifact_task import ArtifactTask
from .._report.build_news import BuildNews
from .._store.bundle import Bundle
from .._store.resolver import read_patch
from .._store.state import FleetState
from .bundle_transfer import Link, deliver, fetch

MOST_ATTEMPTS = 3
# Another node would fail in the same way, so none tries.
FINAL = ("build_failed", "build_timeout", "checksum_mismatch", "edit_failed", "patch_failed", "unknown_revision")


class Channel(Link, Protocol):
    """One node."""

    name: str
    reconnect_timeout: int  # seconds for which a dropped connection is retried

    def artifact(self, request: ArtifactRequest) -> ArtifactResult:
        """Run the artifact module."""


class Relay:
    def __init__(self, channel: Channel, task: ArtifactTask) -> None:
        self._channel, self._task, self._name = channel, task, task["name"]
        self._store = Store(FleetState().folder / "artifacts" / self._name)
        self._failures = self._store.folder / "failures"
        self._lock_timeout = MOST_ATTEMPTS * (task["build"]["host"]["timeout"] + 3600)
        self.changed = False

    def start(self) -> float | None:
        """Start the build and leave it running. Returns the time, or None if it is there or has failed before."""
        with locked(self._store.folder, self._lock_timeout):
            if self._store.record(self._name) or self._failures.exists():
                return None
            if not self._task["fresh"] and self._present():
                return None
            return self._start()

    def collect(self, since: float, for_others: bool) -> None:
        """Wait for the build that `start` began."""
        with locked(self._store.folder, self._lock_timeout):
            if self._store.record(self._name) is None:
                self._share(self._build(since), for_others)

    def supply(self, elected: bool, for_others: bool) -> None:
        """Offer the node's copy, or build one if the plan elected it."""
        with locked(self._store.folder, self._lock_timeout):
            if self._store.record(self._name) is None:
                record = None if self._task["fresh"] else self._present()
                if record or elected:
                    self._share(record or self._build(), for_others)

    def obtain(self) -> None:
        """Get the artifact onto the node. If no supplier came up with it, this node takes over."""
        shared = self._store.record(self._name)
        if (shared or not self._task["fresh"]) and self._present(record=shared if self._task["fresh"] else None):
            return
        if self._task["bundle"] and self._task["bundled"]:
            upload = self._channel.upload(Bundle(self._task["bundle"]).store.archive(self._name))
            self._present(record=self._record(self._task["bundled"]), upload=upload)
            return
        with locked(self._store.folder, self._lock_timeout):
            shared = self._store.record(self._name)
            if shared is None:
                self._share(self._build(), for_others=True)
                return
        archive = self._store.archive(self._name)
        if not self._present(record=shared, upload=self._channel.upload(archive) if archive.exists() else None):
            remedy = "Give all nodes the same gpufabric_store, and check that it is mounted."
            raise Problem("artifact_missing", f"{self._name} is not in this node's store", "", remedy)

    def is_supplied(self) -> bool:
        return bool(self._task["bundled"] or self._store.record(self._name))

    def held(self) -> ArtifactRecord | None:
        """The record of the node's own copy. No shared store is asked."""
        return self._channel.artifact({**self._request(), "store": None})["record"]

    def _request(self) -> ArtifactRequest:
        store = self._task["store"]
        return {"name": self._name, "state": "present", "store": store, "record": None, "upload": None, "build": None}

    def _present(self, record: ArtifactRecord | None = None, upload: str | None = None) -> ArtifactRecord | None:
        return self._call({**self._request(), "record": record, "upload": upload})["record"]

    def _call(self, request: ArtifactRequest) -> ArtifactResult:
        result = self._channel.artifact(request)
        self.changed |= result["changed"]
        return result

    def _record(self, told: Checksum) -> ArtifactRecord:
        return {"sha256": told["sha256"], "size": told["size"], "inputs": self._task["build"]["inputs"]}

    def _share(self, told: Checksum, for_others: bool) -> None:
        record = self._record(told)
        if not for_others or self._task["store"]:
            write_atomically(self._store.folder / f"{self._name}.json", json.dumps(record))
            return
        fetch(self._channel, self._task["path"], self._store, self._name, record)

    def _build(self, since: float | None = None) -> ArtifactRecord:
        earlier = read_json(self._failures) or {"attempts": 0}
        if earlier["attempts"] >= MOST_ATTEMPTS:
            raise Problem.from_finding(earlier["finding"])
        try:
            return self._follow(since or self._start())
        except (Problem, AnsibleConnectionFailure) as error:
            lost = Problem("builder_lost", "the builders were lost", f"the last was {self._channel.name}", "Run again.")
            finding = (error if isinstance(error, Problem) else lost).finding.record()
            attempts = MOST_ATTEMPTS if finding["id"] in FINAL else earlier["attempts"] + (finding["id"] != "deferred")
            write_atomically(self._failures, json.dumps({"attempts": attempts, "finding": finding}))
            raise

    def _start(self) -> float:
        recipe = self._task["build"]["recipe"]
        patches = [Patch(name=Path(path).name, text=read_patch(Path(path))) for path in recipe["patches"]]
        build: BuildRequest = {**self._task["build"], "fresh": self._task["fresh"], "patches": patches}
        if self._task["bundle"] and self._task["deliveries"]:
            deliver(self._channel, Bundle(self._task["bundle"]), self._task["deliveries"])
        self._say(f"building; its log is {self._task['log']}" if recipe["commands"] else "fetching")
        since = time.time()  # another process may wait for it
        upload = self._upload_source(recipe["source"])
        self._call({**self._request(), "state": "started", "upload": upload, "build": build})
        return since

    def _follow(self, since: float) -> ArtifactRecord:
        while True:
            result = self._wait({**self._task["build"], "fresh": self._task["fresh"], "patches": []})
            news = "done" if result["record"] else result.get("progress", "")
            self._say(f"{time.time() - since:.0f} s: {news}")
            if result["record"]:
                return result["record"]

    def _wait(self, build: BuildRequest) -> ArtifactResult:
        """The build goes on without us, so a dropped connection is tried again for a while."""
        deadline = None
        while True:
            try:
                return self._call({**self._request(), "state": "finished", "build": build})
            except AnsibleConnectionFailure:
                deadline = deadline or time.monotonic() + self._channel.reconnect_timeout
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)

    def _upload_source(self, source: Location) -> str | None:
        if source["type"] != "controller":
            return None
        file = Path(source["path"])
        if source["is_folder"]:
            file = self._store.folder / "source.tar"
            pack(Path(source["path"]), file, sources_only=True)
        return self._channel.upload(file)

    def _say(self, text: str) -> None:
        Display().display(BuildNews(self._channel.name, self._name, text).line())
