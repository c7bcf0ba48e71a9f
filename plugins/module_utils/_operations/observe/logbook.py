"""Read what the kernel and the counters know, and bring the node's logbook up to date. No device is disturbed."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, TypedDict

from ..._base.guard import guarded
from ..._base.sysroot import Sysroot, Unknown
from ..._facts.kernel_log import KMSG, KernelEvent, read_kernel_log
from ..._facts.parts import adapter_serial, ports_by_place, read_counters, read_parts
from ..._receipts.logbook import empty_logbook, read_logbook, write_logbook
from .entries import Look, entered

if TYPE_CHECKING:
    from ..._facts.parts import Part
    from ..._facts.records import Facts
    from ..._observation.records import Incidents

NOT_KEPT = "error counters and link flaps: the node has no logbook, since gpufabric has installed nothing on it"


class LogbookRequest(TypedDict):
    hours: float
    accept: bool
    write: bool


def observe_logbook(prefix: str, facts: Facts, managed: bool, asked: LogbookRequest, timeout: float) -> Incidents:
    """A node that gpufabric has not touched gets no file unasked."""
    stored, root = read_logbook(prefix), Sysroot()
    before, unread = stored or empty_logbook(), []
    write = asked["write"] and bool(managed or stored or asked["accept"])
    events: list[KernelEvent] = []
    try:
        events = read_kernel_log() if facts["platform"] == "cuda" else []
    except OSError as error:
        unread.append(f"Xid events: {KMSG} cannot be read ({error.strerror})")
    why: Unknown = {}
    parts, counters = guarded(
        "counters", lambda _why: (read_parts(root, facts), read_counters(root, facts)), ({}, {}), timeout, why
    )
    unread += [f"error counters and link flaps: {reason}" for reason in why.values()]
    if any(counters.values()) and not (managed or stored or write):
        unread.append(NOT_KEPT)
    new = {
        place: port["pci"]
        for place, port in ports_by_place(facts).items()
        if write and port["pci"] and place in parts and parts[place]["identity"] != _identity(before["parts"], place)
    }
    if new:
        serials = guarded("", lambda _why: {at: adapter_serial(root, pci) for at, pci in new.items()}, {}, timeout, {})
        for place, serial in serials.items():
            parts[place]["serial"] = serial
    book = entered(before, Look(facts, parts, counters, events, time.time()), asked["hours"], asked["accept"])
    if write and book != stored:
        write_logbook(prefix, book)
    return {"parts": book["parts"], "incidents": book["incidents"], "unread": unread}


def _identity(parts: dict[str, Part], place: str) -> str | None:
    return parts[place]["identity"] if place in parts else None
