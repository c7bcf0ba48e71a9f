"""ib_write_bw's command line and output."""

from __future__ import annotations

import re
from typing import NamedTuple

from .....module_utils._base.process import TIMED_OUT
from .....module_utils._operations.prove.records import Command, JobResult
from .records import Member, RailPort

# Bytes, iterations, the peak, the average and the message rate, under a heading in Gb/sec.
_RESULT = re.compile(
    r"BW average\[Gb/sec\].*\n(?:.*\n)*? *\d+\s+\d+\s+[\d.]+\s+(\d{1,6}\.\d+)\s+[\d.]+\s*$", re.MULTILINE
)
LONGEST_ERROR = 300


class Reading(NamedTuple):
    """One of the two is None."""

    gbps: float | None
    error: str | None


def command(node: Member, port: RailPort, gpu: bool, software: bool, seconds: int) -> Command:
    """What both ends run, each with its own device. A deep queue would take a software device long to drain."""
    argv = [
        node["program"],
        f"--ib-dev={port['device']}",
        f"--ib-port={port['port']}",
        *([] if port["gid_index"] is None else [f"--gid-index={port['gid_index']}"]),
        *(("--size=65536", "--qp=1", "--tx-depth=16") if software else ("--size=1048576", "--qp=4")),
        f"--duration={seconds}",
        "--report_gbits",
        "--CPU-freq",
    ]
    if gpu and (memory := port["gpu"]):
        return {"argv": argv + memory["argv"], "env": memory["env"]}
    return {"argv": argv, "env": {}}


def reading(client: JobResult | None, server: JobResult) -> Reading:
    """There is no client if the server did not come up."""
    if client is None:
        return Reading(None, f"server: {_complaint(server) or 'it did not listen'}")
    if client["rc"] == 0 and (result := _RESULT.search(client["stdout"])):
        return Reading(float(result[1]), None) if float(result[1]) else Reading(None, "no data arrived")
    silence = "it did not finish in time" if client["rc"] in (None, TIMED_OUT) else f"no result, status {client['rc']}"
    error = f"client: {_complaint(client) or silence}"
    return Reading(None, f"{error}; server: {said}" if (said := _complaint(server)) else error)


def _complaint(result: JobResult) -> str:
    """The cause comes first, and its consequences follow."""
    lines = (" ".join(line.split()) for line in result["stderr"].splitlines())
    return ", ".join([line for line in lines if line][:2])[:LONGEST_ERROR]
