"""The command gpufabric-health. See docs/check-on-the-node.md."""

# pylint: disable=ansible-bad-function  # this is a program, not a module
from __future__ import annotations

import argparse
import json
import os
import sys
import syslog
import time
from pathlib import Path
from typing import NoReturn, Sequence

from ..._base.files import write_atomically
from ..._base.health_command import PROGRAM, VERDICTS
from ..._base.isolate import IsolationError, isolated
from ..._base.sysroot import Sysroot
from .examine import examine
from .records import HEALTHY, PROBLEM, UNKNOWN, Health, HealthSettings
from .slurm import tell_slurm
from .textfile import metrics

_MOST_STUCK = 16
_PARTS = 4  # this many may each hang, and the rest is still judged


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print(f"{VERDICTS[UNKNOWN]}: {message}")
        sys.exit(UNKNOWN)


def main(argv: Sequence[str], installed_with: bytes) -> int:
    settings: HealthSettings = json.loads(installed_with)
    options = _options(argv, settings)
    started = time.monotonic()
    health = _bounded(settings, options.timeout)
    health["message"] = "".join(letter if " " <= letter <= "~" else "?" for letter in health["message"])
    notes = []
    if options.textfile:
        notes.append(_write_textfile(settings["textfile"], health, time.monotonic() - started))
    # Slurm says which of its scripts we are. A job's environment has the node's name too.
    prolog = options.prolog or os.environ.get("SLURM_SCRIPT_CONTEXT") in ("prolog_slurmd", "epilog_slurmd")
    node = os.environ.get("SLURMD_NODENAME")
    if settings["drain"] and node and not prolog and "SLURM_JOB_ID" not in os.environ:
        notes.append(tell_slurm(settings["scontrol"], node, health))
    line = ". ".join([f"{VERDICTS[health['code']]}: {health['message']}", *filter(None, notes)])
    if (prolog or node) and (health["code"] != HEALTHY or any(notes)):  # Slurm shows its scripts' output to nobody
        syslog.openlog(PROGRAM)
        syslog.syslog(syslog.LOG_WARNING, line)
    print(json.dumps({"format": 1, **health}, indent=1) if options.json else line)
    return HEALTHY if prolog and health["code"] != PROBLEM else health["code"]


def _options(argv: Sequence[str], settings: HealthSettings) -> argparse.Namespace:
    about = "Checks this node's GPUs and RDMA ports. Exits 0 if it is healthy, 1 for a problem, 2 if that is unknown."
    parser = _Parser(prog=PROGRAM, description=about)
    parser.add_argument("--json", action="store_true", help="print every finding, with its evidence and its remedy")
    parser.add_argument("--prolog", action="store_true", help="exit 0 for unknown, and call no Slurm command")
    parser.add_argument("--textfile", action="store_true", help="also write the metrics to node_health_textfile")
    parser.add_argument(
        "--timeout", type=float, default=settings["timeout"], metavar="SECONDS", help="after which it is unknown"
    )
    options = parser.parse_args(argv)
    if not 0 < options.timeout <= 3600:
        parser.error("--timeout must be above 0, and at most 3600")
    return options


def _bounded(settings: HealthSettings, timeout: float) -> Health:
    """In a child, which is left behind if the kernel does not let it go."""
    if (stuck := _stuck_checks()) >= _MOST_STUCK:
        return _unknown(f"{stuck} processes of earlier checks are stuck in the kernel, so no other was started")
    try:
        return isolated(lambda: examine(settings, timeout / _PARTS), timeout=timeout)
    except IsolationError as error:
        return _unknown(f"the check did not finish: {error.reason}")


def _stuck_checks() -> int:
    root = Sysroot()
    states = (root.text(f"/proc/{pid}/stat", 64) or "" for pid in root.names("/proc") or () if pid.isdigit())
    return sum(f"({PROGRAM[:15]}) D" in state for state in states)


def _unknown(why: str) -> Health:
    return {"code": UNKNOWN, "message": why, "findings": [], "not_tested": []}


def _write_textfile(path: str | None, health: Health, seconds: float) -> str:
    if path is None:
        return "No metrics were written, since node_health_textfile is not set"
    try:
        write_atomically(Path(path), metrics(health, time.time(), seconds))
    except OSError as error:
        return f"{path} cannot be written: {error.strerror}"
    return ""
