"""A node's side of a test with real traffic."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Callable, Mapping

from ..._base.files import read_text
from ..._facts.busy import read_busy
from .batch import LONGEST_OUTPUT, Batch, wait_until
from .records import Finished, Job, Started
from .surveys import DEVICES, survey, survey_ranks

RUN = Path("/run" if os.geteuid() == 0 else tempfile.gettempdir())


def start(ticket: str, jobs: Mapping[str, Job], lifetime: int, start_timeout: int, busy_timeout: int | None) -> Started:
    """Servers are the jobs that have a `listens` port. They run at once, and clients one after another."""
    if busy_timeout is not None:
        busy = read_busy(busy_timeout)
        if busy["state"] is not False:
            return {"busy": busy["reasons"]}
    ports = {name: job["listens"] for name, job in jobs.items() if "listens" in job}
    taken = sorted(_listening() & {*ports.values(), *(job["binds"] for job in jobs.values() if "binds" in job)})
    if taken:
        return {"taken": taken}
    batch = _batch(ticket)
    cpus = {name: _cpus_near(job.get("near")) for name, job in jobs.items()}
    batch.start(jobs, cpus, lifetime, at_once=bool(ports))

    def listeners() -> list[str]:
        listening = _listening()
        return [name for name, port in ports.items() if port in listening and not batch.has_ended(name)]

    wait_until(lambda: {*listeners(), *filter(batch.has_ended, ports)} == set(ports), start_timeout)
    return {"ready": listeners() if ports else list(jobs)}


def finish(ticket: str, jobs: list[str], timeout: int, longest: int = LONGEST_OUTPUT) -> Finished:
    return {"outcomes": _batch(ticket).finish(jobs, timeout, longest)}


def _cpus_near(device: str | None) -> set[int]:
    """Memory comes from the NUMA node that a program runs on, and the other socket's is slower to reach."""
    listed = read_text(DEVICES / device / "device/local_cpulist") if device else None
    ranges = [(int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?:-(\d+))?", listed or "")]
    allowed = os.sched_getaffinity(0)
    return {cpu for cpu in allowed if any(low <= cpu <= high for low, high in ranges)} or allowed


def _batch(ticket: str) -> Batch:
    if not re.fullmatch(r"\w+", ticket):
        raise ValueError(f"{ticket!r} is not a ticket")
    return Batch(RUN / f"gpufabric-batch-{ticket}")


def _listening() -> set[int]:
    """From the kernel's tables, because a server takes the first connection for its client."""
    tables = "".join(read_text(Path("/proc/net", name)) or "" for name in ("tcp", "tcp6"))
    return {int(port, 16) for port in re.findall(r"^ *\d+: \w+:(\w{4}) \S+ 0A ", tables, re.MULTILINE)}


STEPS: dict[str, Callable[..., object]] = {
    "survey": survey,
    "survey_ranks": survey_ranks,
    "start": start,
    "finish": finish,
}
