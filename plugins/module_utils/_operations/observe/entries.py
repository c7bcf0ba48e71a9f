"""Enter one look at the node into its logbook. No I/O."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, NamedTuple, Sequence

from ..._facts.kernel_log import KernelEvent
from ..._facts.parts import FLAP_COUNTERS, Part, gpu_place, ports_by_place
from ..._facts.records import Facts
from ..._gpu.xid import ADVICE, RECOVERY_CHANGED, Action, Xid
from ..._receipts.logbook import Logbook, Reading

if TYPE_CHECKING:
    from ..._observation.records import Incident, IncidentKind

HOUR = 3600
MOST_INCIDENTS = 100
_HARMLESS_AN_HOUR = {"symbol_error": 120}  # NVSentinel's limit
_KINDS: dict[Action, IncidentKind] = {
    "reboot": "gpu",
    "power": "gpu",
    "reset": "gpu",
    "switch": "switch",
    "unknown": "unknown_xid",
}
_OF_A_LINK = ("flap", "errors")  # no reset mends a cable, so these only grow old
_RECOVERY_ASKED = f"Xid {RECOVERY_CHANGED}"


class Look(NamedTuple):
    facts: Facts
    parts: dict[str, Part]
    counters: dict[str, dict[str, int]]
    events: Sequence[KernelEvent]
    now: float  # seconds since the epoch


def entered(before: Logbook, look: Look, hours: float, accept: bool = False) -> Logbook:
    """An event that is older than hours is no alarm. To accept is to close all that is open."""
    book = copy.deepcopy(before)
    if book["boot_id"] != look.facts["os"]["boot_id"]:
        book["boot_id"], book["sequence"], book["readings"] = look.facts["os"]["boot_id"], -1, {}
        _close([one for one in book["incidents"] if one["kind"] not in _OF_A_LINK])
    _enter_parts(book, look)
    _enter_events(book, look, hours)
    _enter_states(book, look)
    _enter_counters(book, look)
    over = (one for one in book["incidents"] if one["kind"] in _OF_A_LINK and look.now - one["time"] > hours * HOUR)
    _close([one for one in book["incidents"] if one["kind"] != "state"] if accept else list(over))
    closed = [one for one in book["incidents"] if one["state"] == "closed"]
    for oldest in closed[: max(len(book["incidents"]) - MOST_INCIDENTS, 0)]:
        book["incidents"].remove(oldest)
    return book


def _enter_parts(book: Logbook, look: Look) -> None:
    for place, part in look.parts.items():
        known = book["parts"].get(place)
        if known and part["identity"] in (None, known["identity"]):
            known["name"], known["serial"] = part["name"], part["serial"] or known["serial"]
            continue
        if known and known["identity"]:  # it was replaced
            book["readings"].pop(place, None)
            _close(_at(book, place))
        book["parts"][place] = part


def _enter_events(book: Logbook, look: Look, hours: float) -> None:
    for sequence, age, xid in look.events:
        if sequence <= book["sequence"]:
            continue
        book["sequence"] = sequence
        if xid is None:
            _close([one for one in book["incidents"] if one["kind"] not in (*_OF_A_LINK, "state")])
        elif xid.kind == "Xid" and xid.code == RECOVERY_CHANGED and xid.text.endswith("(None)"):
            _recovered(book, xid.slot)
        elif xid.action in _KINDS and _is_ours(xid, book, look.facts):
            detail = f"{xid.text[:160].rstrip('.')}. NVIDIA's action: {ADVICE[xid.action]}"
            incident = _note(book, xid.slot, _KINDS[xid.action], f"{xid.kind} {xid.code}", detail, look.now - age)
            if age > hours * HOUR and (incident["count"] == 1 or incident["state"] == "old"):
                incident["state"] = "old"
            else:
                incident["state"] = "open"


def _is_ours(xid: Xid, book: Logbook, facts: Facts) -> bool:
    """A container sees the log of all its host's GPUs."""
    return not facts["os"]["container"] or xid.kind == "SXid" or xid.slot in book["parts"]


def _recovered(book: Logbook, place: str) -> None:
    """Where the driver had asked for a reset and no longer does, the GPU has had one."""
    own = [one for one in _at(book, place) if one["kind"] in ("gpu", "unknown_xid")]
    if any(one["cause"] == _RECOVERY_ASKED for one in own):
        _close(own)


def _enter_states(book: Logbook, look: Look) -> None:
    facts = look.facts
    states = {(gpu_place(gpu["pci"]), "the driver lost it") for gpu in facts["lost_gpus"] if gpu["pci"]}
    places = {gpu["index"]: gpu_place(gpu["pci"]) for gpu in facts["gpus"] if gpu["pci"]}
    for own in (facts["gpu_health"]["gpus"] or []) if facts["gpu_health"] else []:
        if place := places.get(own["index"]):
            if own["uncorrected_errors"]:
                states.add((place, "uncorrected memory errors"))
            if own.get("recovery") == "none":
                _recovered(book, place)
    noted = [one for one in book["incidents"] if one["kind"] == "state" and one["state"] == "open"]
    had_link = {*book["readings"], *(one["place"] for one in noted)}
    states.update((place, "its link went down") for place in _down(facts) & had_link)
    if not facts["gpu_health"] or facts["gpu_health"]["gpus"] is not None:  # not while NVML is silent
        _close([one for one in noted if (one["place"], one["cause"]) not in states])
    for place, cause in sorted(states - {(one["place"], one["cause"]) for one in noted}):
        _note(book, place, "state", cause, "", look.now)


def _enter_counters(book: Logbook, look: Look) -> None:
    down = _down(look.facts)
    for place, counters in look.counters.items():
        if place in down:  # that has a finding of its own, and the repair must not count as a flap
            book["readings"].pop(place, None)
            continue
        for name, value in counters.items():
            readings = book["readings"].setdefault(place, {})
            last = readings.setdefault(name, Reading(value=value, time=look.now))
            growth, hours = value - last["value"], (look.now - last["time"]) / HOUR
            harmless = _HARMLESS_AN_HOUR.get(name, 0)
            if growth > harmless * max(hours, 1):
                kind: IncidentKind = "flap" if name in FLAP_COUNTERS else "errors"
                _note(book, place, kind, name, f"it went from {last['value']} to {value}", look.now)
            elif growth >= 0 and not (harmless and hours > 1):
                continue  # a rate needs a whole hour, however often we look
            readings[name] = Reading(value=value, time=look.now)


def _down(facts: Facts) -> set[str]:
    return {place for place, port in ports_by_place(facts).items() if not port["active"]}


def _note(book: Logbook, place: str, kind: IncidentKind, cause: str, detail: str, time: float) -> Incident:
    """A cause that repeats while it is open stays one incident."""
    incident = next((one for one in _at(book, place) if one["cause"] == cause), None)
    if incident is None:
        unknown = Part(name=f"the {'NVSwitch' if kind == 'switch' else 'GPU'} at {place}", identity=None, serial=None)
        part = book["parts"].get(place, unknown)
        incident = {
            "place": place,
            "part": part,
            "kind": kind,
            "cause": cause,
            "detail": "",
            "time": 0,
            "count": 0,
            "state": "open",
        }
        book["incidents"].append(incident)
    incident["detail"], incident["time"], incident["count"] = detail, time, incident["count"] + 1
    return incident


def _at(book: Logbook, place: str) -> list[Incident]:
    return [one for one in book["incidents"] if one["place"] == place and one["state"] != "closed"]


def _close(incidents: list[Incident]) -> None:
    for incident in incidents:
        incident["state"] = "closed"
