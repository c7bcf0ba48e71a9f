"""The systemd timer that writes the textfile. Its units never change, since systemd is not reloaded."""

from __future__ import annotations

from typing import TypedDict

from ..._base.files import link_target, read_text
from ..._base.problem import Problem
from ..._base.process import run
from ..._facts.observer import Place
from ..._runtime.changes import HEADER, UNITS, Changes, unit_argument
from .places import SERVICE, TIMER, TIMERS_TARGET, program_path

LINK = UNITS / f"{TIMERS_TARGET}.wants" / TIMER
_SERVICE_TEXT = """[Unit]
Description=Check the node's GPUs and RDMA ports, and write the result for Prometheus

[Service]
Type=oneshot
ExecStart={program} --textfile
SuccessExitStatus=1 2
TimeoutStartSec=120
Nice=10
"""
_TIMER_TEXT = f"""[Unit]
Description=Check the node's GPUs and RDMA ports every minute

[Timer]
OnActiveSec=1
OnUnitInactiveSec=60
AccuracySec=1

[Install]
WantedBy={TIMERS_TARGET}
"""


class Observed(TypedDict):
    timer_runs: bool


def observe(_place: Place | None = None) -> Observed:
    return {"timer_runs": run(["systemctl", "is-active", "--quiet", TIMER]).rc == 0}


def start_timer(changes: Changes) -> None:
    changes.write(UNITS / SERVICE, HEADER + _SERVICE_TEXT.format(program=_program(changes)))
    changes.boot_unit(TIMER, _TIMER_TEXT, LINK.parent)
    if not observe()["timer_runs"] and changes.note(TIMER, "stopped\n", "started\n"):
        outcome = run(["systemctl", "start", TIMER])
        if outcome.rc:
            remedy = f"Read systemctl status {TIMER}."
            raise Problem("health_check_failed", "the health check's timer does not start", outcome.last_line, remedy)


def remove_timer(changes: Changes) -> None:
    service = read_text(UNITS / SERVICE)
    if service and _program(changes) not in service:  # it belongs to an install under another prefix
        return
    if (UNITS / TIMER).exists() or link_target(LINK):
        if observe()["timer_runs"] and changes.note(TIMER, "started\n", "stopped\n"):
            run(["systemctl", "stop", TIMER, SERVICE])
        changes.boot_unit(TIMER, None, LINK.parent)
    changes.write(UNITS / SERVICE, None)


def _program(changes: Changes) -> str:
    return unit_argument(str(program_path(changes.context.prefix)))
