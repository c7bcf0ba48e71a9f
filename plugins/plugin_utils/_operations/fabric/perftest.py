"""ib_write_bw's command line and output."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ....module_utils._base.process import TIMED_OUT

# Bytes, iterations, the peak, the average and the message rate, under a heading in Gb/sec.
_RESULT = re.compile(
    r"BW average\[Gb/sec\].*\n(?:.*\n)*? *\d+\s+\d+\s+[\d.]+\s+(\d{1,6}\.\d+)\s+[\d.]+\s*$", re.MULTILINE
)
LONGEST_ERROR = 300


def command(
    node: Mapping[str, Any], port: Mapping[str, Any], gpu: bool, software: bool, seconds: int
) -> dict[str, Any]:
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
    memory = port["gpu"] if gpu else {"argv": [], "env": {}}
    return {"argv": argv + memory["argv"], "env": memory["env"], "near": port["device"]}


def reading(client: Mapping[str, Any] | None, server: Mapping[str, Any]) -> tuple[float | None, str | None]:
    """Gb/s, or the error. There is no client if the server did not come up."""
    if client is None:
        return None, f"server: {_complaint(server) or 'it did not listen'}"
    if client["rc"] == 0 and (result := _RESULT.search(client["stdout"])):
        return (float(result[1]), None) if float(result[1]) else (None, "no data arrived")
    silence = "it did not finish in time" if client["rc"] in (None, TIMED_OUT) else f"no result, status {client['rc']}"
    error = f"client: {_complaint(client) or silence}"
    return None, f"{error}; server: {said}" if (said := _complaint(server)) else error


def _complaint(outcome: Mapping[str, Any]) -> str:
    """The cause comes first, and its consequences follow."""
    lines = (" ".join(line.split()) for line in outcome["stderr"].splitlines())
    return ", ".join([line for line in lines if line][:2])[:LONGEST_ERROR]
