"""Checks of what the kernel and the error counters have recorded. They only read, so they work on a busy node."""

from __future__ import annotations

from typing import Iterator

from .._observation.records import IncidentKind
from .checklist import Checklist
from .part_history import about_part, when
from .subject import Subject

CHECKS: Checklist[None] = Checklist()
_UNTIL_REBOOT = "A reboot ends this finding. After any other repair, run gpufabric accept -l with the node's name."
_UNTIL_QUIET = (
    "This finding ends after gpufabric_event_hours without another, or with gpufabric accept -l and the node's name."
)


def _lines(node: Subject, kind: IncidentKind, state: str = "open") -> Iterator[str]:
    incidents = node.observation["logbook"]["incidents"] if "logbook" in node.observation else []
    for one in (one for one in incidents if (one["kind"], one["state"]) == (kind, state)):
        often = f"{one['count']} times, last at" if one["count"] > 1 else "at"
        event = f"{one['cause']} {often} {when(one['time'])}: {one['detail']}"
        yield f"{one['part']['name']}: {event}{about_part(incidents, one['place'], one['part'])}"


@CHECKS.check(
    "gpu_xid",
    "error",
    "the driver has logged a fault of a GPU",
    f"Drain the node and take NVIDIA's action. Have a GPU tested that has failed before. {_UNTIL_REBOOT}",
    hides=("gpu_needs_recovery",),
)
def _gpu_xid(node: Subject) -> Iterator[str]:
    return _lines(node, "gpu")


@CHECKS.check(
    "nvswitch_sxid",
    "error",
    "the driver has logged a fatal error of an NVSwitch",
    f"Drain the node, read /var/log/fabricmanager.log, and take NVIDIA's action. {_UNTIL_REBOOT}",
)
def _nvswitch_sxid(node: Subject) -> Iterator[str]:
    return _lines(node, "switch")


@CHECKS.check(
    "gpu_xid_unknown",
    "warning",
    "the driver has logged an Xid for which gpufabric knows no action",
    f"Look the code up in NVIDIA's catalogue. {_UNTIL_REBOOT}",
)
def _gpu_xid_unknown(node: Subject) -> Iterator[str]:
    return _lines(node, "unknown_xid")


@CHECKS.check(
    "gpu_xid_old",
    "info",
    "the kernel log has a fault of a GPU or an NVSwitch that was old when it was first seen",
    "If jobs have run well since, nothing is to be done. Otherwise take NVIDIA's action.",
)
def _gpu_xid_old(node: Subject) -> Iterator[str]:
    yield from _lines(node, "gpu", "old")
    yield from _lines(node, "switch", "old")


@CHECKS.check(
    "link_flapped",
    "warning",
    "a port's link has gone down and come back",
    f"Check its cable, its transceivers and the switch's port. {_UNTIL_QUIET}",
)
def _link_flapped(node: Subject) -> Iterator[str]:
    return _lines(node, "flap")


@CHECKS.check(
    "link_errors",
    "warning",
    "the error counters of a port or a PCIe link have grown",
    f"Reseat or replace the port's cable; for aer_dev counters, reseat the card and its riser. {_UNTIL_QUIET}",
)
def _link_errors(node: Subject) -> Iterator[str]:
    return _lines(node, "errors")
