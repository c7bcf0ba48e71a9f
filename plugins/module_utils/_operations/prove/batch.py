"""Programs that outlive the module that starts them, and end by themselves if nobody comes back."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterable, Mapping

from ..._base.files import read_text, remove, try_lock, write_atomically
from ..._base.process import let_go
from .login import login_of
from .records import Job, JobResult

LONGEST_OUTPUT = 4000
_TIDYING_SECONDS = 5
_DYING_SECONDS = 10


class Batch:
    """A supervisor and its programs are one process group. They all hold a lock, which is free once none is left."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def start(self, jobs: Mapping[str, Job], cpus: Mapping[str, set[int]], lifetime: float, at_once: bool) -> None:
        """cpus says where each job runs."""
        self._folder.mkdir(mode=0o700)
        with open(self._folder / "lock", "wb") as lock:
            try_lock(lock.fileno())
            supervisor = os.fork()
            if supervisor == 0:
                try:
                    self._supervise(jobs, cpus, lifetime, len(jobs) if at_once else 1, lock.fileno())
                finally:
                    os._exit(0)
        wait_until(lambda: os.getpgid(supervisor) == supervisor, _DYING_SECONDS)
        (self._folder / "group").write_text(str(supervisor), encoding="utf-8")

    def has_ended(self, job: str) -> bool:
        return (self._folder / f"{job}.rc").exists()

    def finish(self, jobs: Iterable[str], timeout: float, longest: int) -> dict[str, JobResult] | None:
        """Wait for the jobs, end what is left, and return their output. None if the lifetime ran out before."""
        jobs = list(jobs)
        wait_until(lambda: not self._alive() or all(map(self.has_ended, jobs)), timeout)
        results = {job: self._result(job, longest) for job in jobs}
        in_time = self._alive()
        if in_time:
            group = int((self._folder / "group").read_text(encoding="utf-8"))
            # Asked first, srun gives its allocation back and the ranks' folder is removed.
            for number, seconds in ((signal.SIGTERM, _TIDYING_SECONDS), (signal.SIGKILL, _DYING_SECONDS)):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, number)
                wait_until(lambda: not self._alive(), seconds)
        remove(self._folder)
        return results if in_time else None

    def _result(self, job: str, longest: int) -> JobResult:
        rc, out, err = (read_text(self._folder / f"{job}.{part}") or "" for part in ("rc", "out", "err"))
        return {"rc": int(rc) if rc else None, "stdout": out[-longest:], "stderr": err[-LONGEST_OUTPUT:]}

    def _alive(self) -> bool:
        try:
            with open(self._folder / "lock", "rb") as lock:
                return not try_lock(lock.fileno())
        except FileNotFoundError:
            return False

    def _supervise(
        self, jobs: Mapping[str, Job], cpus: Mapping[str, set[int]], lifetime: float, workers: int, lock: int
    ) -> None:
        os.setsid()
        try:
            let_go()
            pool = ThreadPoolExecutor(workers)
            for name, job in jobs.items():
                pool.submit(self._run, name, job, cpus[name], lock)
            time.sleep(lifetime)
            remove(self._folder)
        finally:
            os.killpg(0, signal.SIGKILL)

    def _run(self, name: str, job: Job, cpus: set[int], lock: int) -> None:
        os.sched_setaffinity(0, cpus)  # of this thread, from which the program inherits it
        # timeout keeps the deadline even if the supervisor is killed.
        login, env = login_of(job.get("user"))
        argv = ["timeout", "--foreground", "--kill-after=2", str(job["timeout"]), *login, *job["argv"]]
        with open(self._folder / f"{name}.out", "wb") as out, open(self._folder / f"{name}.err", "wb") as err:
            given, env = job.get("stdin", "").encode(), {**env, **job["env"]}
            done = subprocess.run(argv, input=given, stdout=out, stderr=err, env=env, pass_fds=[lock], check=False)
        write_atomically(self._folder / f"{name}.rc", str(done.returncode))


def wait_until(happened: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not happened() and time.monotonic() < deadline:
        time.sleep(0.1)
