"""A node's side of the fabric test."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Callable, Mapping

from ..._base.files import read_text, why_untrusted
from ..._base.isolate import IsolationError, isolated
from ..._base.process import SYSTEM_PATH, run
from ..._base.sysroot import Sysroot
from ..._facts.addresses import LOOKUP_SECONDS, own_addresses
from ..._facts.busy import read_busy
from .batch import Batch, wait_until
from .paths import read_paths
from .records import Finished, Job, NoPerftest, Perftest, Started, Survey

PROGRAM = "ib_write_bw"
RUN = Path("/run")
DEVICES = Path("/sys/class/infiniband")


def survey(program: str | None, address: str | None, names: list[str]) -> Survey:
    try:
        own = isolated(
            lambda: next((found for found in own_addresses(address, names) if ":" not in found), None),
            timeout=LOOKUP_SECONDS,
        )
    except IsolationError:
        own = None
    software = [path.parent.name for path in DEVICES.glob("*/parent")]
    perftest = _perftest(program)
    paths = read_paths(Sysroot(), data_direct="flags" in perftest and "--use_data_direct" in perftest["flags"])
    return {"address": own, "software_devices": software, "perftest": perftest, "paths": paths}


def _perftest(wanted: str | None) -> Perftest | NoPerftest:
    program = shutil.which(wanted or PROGRAM, path=f"{os.environ.get('PATH', '/usr/bin')}:{SYSTEM_PATH}")
    if program is None:
        return {"error": f"{wanted or PROGRAM} was not found"}
    reason = why_untrusted(program)
    if reason:
        return {"error": f"root does not run {program}, because {reason}"}
    # Both exit with an error, and a build lists only the kinds of memory that it supports.
    usage, version = run([program, "--help"]), run([program, "--version"])
    if "--report_gbits" not in usage.stdout:
        return {"error": f"{program} does not run: {usage.last_line}"}
    return {"program": program, "version": version.last_line, "flags": re.findall(r"--use_\w+", usage.stdout)}


def start(ticket: str, jobs: Mapping[str, Job], lifetime: int, start_timeout: int, busy_timeout: int | None) -> Started:
    """Servers are the jobs that have a `listens` port. They run at once, and clients one after another."""
    if busy_timeout is not None:
        busy = read_busy(busy_timeout)
        if busy["state"] is not False:
            return {"busy": busy["reasons"]}
    ports = {name: job["listens"] for name, job in jobs.items() if "listens" in job}
    taken = sorted(_listening() & set(ports.values()))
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


def finish(ticket: str, jobs: list[str], timeout: int) -> Finished:
    return {"outcomes": _batch(ticket).finish(jobs, timeout)}


def _cpus_near(device: str | None) -> set[int]:
    """Memory comes from the NUMA node that a program runs on, and the other socket's is slower to reach."""
    listed = read_text(DEVICES / device / "device/local_cpulist") if device else None
    ranges = [(int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?:-(\d+))?", listed or "")]
    allowed = os.sched_getaffinity(0)
    return {cpu for cpu in allowed if any(low <= cpu <= high for low, high in ranges)} or allowed


def _batch(ticket: str) -> Batch:
    if not re.fullmatch(r"\w+", ticket):
        raise ValueError(f"{ticket!r} is not a ticket")
    return Batch(RUN / f"gpufabric-fabric-{ticket}")


def _listening() -> set[int]:
    """From the kernel's tables, because a server takes the first connection for its client."""
    tables = "".join(read_text(Path("/proc/net", name)) or "" for name in ("tcp", "tcp6"))
    return {int(port, 16) for port in re.findall(r"^ *\d+: \w+:(\w{4}) \S+ 0A ", tables, re.MULTILINE)}


STEPS: dict[str, Callable[..., Survey | Started | Finished]] = {"survey": survey, "start": start, "finish": finish}
