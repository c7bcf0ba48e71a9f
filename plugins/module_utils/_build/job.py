"""A build as a process of its own, so that it outlives the SSH connection. A lock tells whether it is alive."""

from __future__ import annotations

import json
import os
import tempfile
import time
import traceback
from pathlib import Path

from .._base.process import let_go
from .._base.as_user import copy_from_user, login_uid
from .._base.files import read_json, remove, trusted_folder, try_lock, write_atomically
from .._base.finding import FindingRecord
from .._base.problem import Problem, explained_os_errors
from .._runtime.context import Context
from .builder import Builder
from .log import last_line, log_of, scrub_log
from .records import ArtifactRecord, BuildRequest
from .store import Store

LONGEST_WAIT = 20  # seconds that one call waits before it reports progress


class Job:
    def __init__(self, context: Context, name: str, build: BuildRequest, store: Store, shared: Store | None) -> None:
        self._context, self._name, self._build, self._store, self._shared = context, name, build, store, shared
        self._folder = trusted_folder(build["host"]["build_dir"], name)
        self._log = log_of(trusted_folder(context.prefix), name)
        self._result = self._folder / "result.json"
        for folder in (self._folder, self._log.parent):
            folder.mkdir(exist_ok=True)

    def start(self, upload: str | None) -> None:
        """Does nothing if an earlier run's build is still going."""
        lock = self._lock()
        if lock is None:
            return
        try:
            self._context.require_idle("building")
            remove(self._result)
            for stale in self._folder.glob("work-*"):
                remove(stale)
            work = Path(tempfile.mkdtemp(prefix="work-", dir=self._folder))
            work.chmod(0o755)
            builder = Builder(self._context, self._build, work, self._log)
            builder.install_packages()  # not in the background, where the roles that run meanwhile would meet dpkg
            if upload:
                copy_from_user(Path(upload), builder.uploaded(Path(upload).name), login_uid())
            if os.fork() == 0:
                try:
                    self._work_detached(builder, work)
                finally:
                    os._exit(0)
        finally:
            os.close(lock)  # the child holds it from here on

    def wait(self) -> bool:
        """Whether the build has ended."""
        deadline = time.monotonic() + LONGEST_WAIT
        while (lock := self._lock()) is None:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        os.close(lock)
        return True

    def progress(self) -> str:
        return self._context.scrub(last_line(self._log))

    def outcome(self) -> ArtifactRecord:
        result = read_json(self._result)
        if result is None:
            remedy = "Look in the kernel log for the out-of-memory killer; gpufabric_build_jobs lowers the need."
            raise Problem("build_killed", "the build was killed", f"{self.progress()}\nlog: {self._log}", remedy)
        if "finding" in result:
            raise Problem.from_finding(result["finding"])
        return result["record"]

    def _lock(self) -> int | None:
        handle = os.open(self._folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        if try_lock(handle):
            return handle
        os.close(handle)
        return None

    def _make(self, builder: Builder) -> ArtifactRecord:
        """Runs that share a store, as the slices of a job do, build once between them."""
        name, shared = self._name, self._shared
        if shared is None:
            return builder.make(name, self._store)
        self._log.write_text("asking the store whether another run builds it\n")
        unwanted = shared.record(name) if self._build["fresh"] else None  # one made while we wait is fresh too
        with shared.turn_to_build(name, self._build["host"]["timeout"]):
            theirs = shared.verified(name)
            if theirs and theirs != unwanted and self._store.take(name, shared.archive(name), theirs, shared.uid):
                return theirs
            self._context.require_idle("building")  # the wait may have been long
            record = builder.make(name, self._store)
            shared.take(name, self._store.archive(name), record)
            return record

    def _work_detached(self, builder: Builder, work: Path) -> None:
        os.setsid()
        let_go()
        result: dict[str, ArtifactRecord | FindingRecord]
        try:
            with explained_os_errors():
                result = {"record": self._make(builder)}
        except Problem as problem:
            result = {"finding": self._context.scrubbed(problem.finding)}
        except Exception:
            crash = self._context.scrub(traceback.format_exc(limit=-3))
            remedy = "This is a fault in gpufabric. Report it with this traceback."
            crashed = Problem("build_crashed", "gpufabric failed during the build", crash, remedy)
            result = {"finding": crashed.finding.record()}
        remove(work)  # first, since the disk may be full
        write_atomically(self._result, json.dumps(result))
        scrub_log(self._log, self._context.scrub)
