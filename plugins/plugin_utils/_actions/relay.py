"""The controller's side of building once: a lock for each key, and a store that lasts as long as the run."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any, Protocol

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ...module_utils._base.files import locked, read_json, remove, write_atomically
from ...module_utils._base.problem import Problem
from ...module_utils._base.trees import pack
from ...module_utils._build.store import Store
from .._report.summary import printable
from .._store.bundle import Bundle, is_record
from .._store.resolver import read_patch
from .._store.state import FleetState
from .bundle_transfer import Link, deliver

MOST_ATTEMPTS = 3
# Another node would fail in the same way, so none tries.
FINAL = ("build_failed", "build_timeout", "checksum_mismatch", "edit_failed", "patch_failed", "unknown_revision")


class Channel(Link, Protocol):
    """One node."""

    name: str
    patience: int  # seconds for which a dropped connection is retried

    def call(self, **arguments: Any) -> dict[str, Any]:
        """Run the artifact module. Raises Problem, or AnsibleConnectionFailure."""


class Relay:
    def __init__(self, channel: Channel, order: dict[str, Any]) -> None:
        self._channel, self._order, self._name = channel, order, order["name"]
        self._store = Store(FleetState().folder / "artifacts" / self._name)
        self._failures = self._store.folder / "failures"
        self._lock_timeout = MOST_ATTEMPTS * (order["build"]["host"]["timeout"] + 3600)
        self.changed = False

    def supply(self) -> None:
        """Offer the node's copy, or build one if the plan elected it."""
        with locked(self._store.folder, self._lock_timeout):
            if self._store.record(self._name) is None:
                record = None if self._order["fresh"] else self._present()
                if record or self._order["elected"]:
                    self._share(record or self._build(), self._order["for_others"])

    def obtain(self) -> None:
        """Get the artifact onto the node. If no supplier came up with it, this node takes over."""
        shared = self._store.record(self._name)
        if (shared or not self._order["fresh"]) and self._present(record=shared if self._order["fresh"] else None):
            return
        if record := self._order["bundled"]:
            upload = self._channel.upload(Bundle(self._order["bundle"]).store.archive(self._name))
            facts = {"sha256": record["sha256"], "size": record["size"], "inputs": self._order["build"]["inputs"]}
            self._present(record=facts, upload=upload)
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

    def _present(self, **arguments: Any) -> dict[str, Any] | None:
        return self._call(state="present", **arguments)["record"]

    def _call(self, **arguments: Any) -> dict[str, Any]:
        result = self._channel.call(name=self._name, store=self._order["store"], **arguments)
        self.changed |= bool(result["changed"])
        return result

    def _share(self, told: dict[str, Any], for_others: bool) -> None:
        if not is_record(told):
            raise Problem("garbled_answer", f"the record of {self._name} makes no sense")
        record = {"sha256": told["sha256"], "size": told["size"], "inputs": self._order["build"]["inputs"]}
        if not for_others or self._order["store"]:
            write_atomically(self._store.folder / f"{self._name}.json", json.dumps(record))
            return
        partial = self._store.folder / "partial"
        self._channel.download(self._order["path"], partial)
        if not self._store.adopt(self._name, partial, record):
            remove(partial)
            raise Problem("artifact_damaged", f"{self._name} was damaged on its way from the node", "", "Run again.")

    def _build(self) -> dict[str, Any]:
        earlier = read_json(self._failures) or {"attempts": 0}
        if earlier["attempts"] >= MOST_ATTEMPTS:
            raise Problem.from_finding(earlier["finding"])
        try:
            return self._follow_build()
        except (Problem, AnsibleConnectionFailure) as error:
            lost = Problem("builder_lost", "the builders were lost", f"the last was {self._channel.name}", "Run again.")
            finding = (error if isinstance(error, Problem) else lost).finding.record()
            attempts = MOST_ATTEMPTS if finding["id"] in FINAL else earlier["attempts"] + (finding["id"] != "deferred")
            write_atomically(self._failures, json.dumps({"attempts": attempts, "finding": finding}))
            raise

    def _follow_build(self) -> dict[str, Any]:
        build, recipe = self._order["build"], self._order["build"]["recipe"]
        patches = [{"name": Path(path).name, "text": read_patch(Path(path))} for path in recipe["patches"]]
        first = {"build": {**build, "fresh": self._order["fresh"], "recipe": {**recipe, "patches": patches}}}
        if self._order["deliveries"]:
            deliver(self._channel, Bundle(self._order["bundle"]), self._order["deliveries"])
        self._say("building" if recipe["commands"] else "fetching")
        started = time.monotonic()
        result = self._call(state="started", upload=self._upload_source(recipe["source"]), **first)
        while not result["record"]:
            result = self._wait()
            if not result["record"]:
                self._say(f"{time.monotonic() - started:.0f} s: {result['progress']}")
        return result["record"]

    def _wait(self) -> dict[str, Any]:
        """The build goes on without us, so a dropped connection is tried again for a while."""
        deadline = None
        while True:
            try:
                return self._call(state="finished", build=self._order["build"])
            except AnsibleConnectionFailure:
                deadline = deadline or time.monotonic() + self._channel.patience
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)

    def _upload_source(self, source: dict[str, Any]) -> str | None:
        if source["type"] != "controller":
            return None
        file = Path(source["path"])
        if source["is_folder"]:
            file = self._store.folder / "source.tar"
            pack(Path(source["path"]), file, sources_only=True)
        return self._channel.upload(file)

    def _say(self, text: str) -> None:
        Display().display(printable(f"[{self._channel.name}] {self._name}: {text}"))
