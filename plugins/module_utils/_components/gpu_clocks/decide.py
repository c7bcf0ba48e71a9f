"""What to set on a GPU, and what cannot be set. Pure, so that the planner and the node agree."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from ..._base.finding import FindingRecord, Severity
from ..._base.problem import Problem
from .records import GpuClockState, Value

CLOCKS = ("graphics", "memory")
DENIED = "no permission"
HOPPER = "sm_90"  # locks its memory clock only across a GPU reset
_LABELS = {"persistence": "persistence mode", "application": "application clocks"}


class Wish(NamedTuple):
    persistence: bool
    graphics: str  # max, default, keep, or MHz
    memory: str


class ClockChange(NamedTuple):
    gpu: GpuClockState
    setting: str  # persistence, graphics or memory (the locks), or application
    value: Value  # None lifts a lock

    @property
    def subject(self) -> str:
        return f"GPU {self.gpu['index']} {_LABELS.get(self.setting, f'{self.setting} clock lock')}"

    @property
    def before(self) -> str:
        if self.setting not in CLOCKS:
            return _spell(reported(self.gpu, self.setting))
        tried = self.gpu["record"].get(self.setting)
        return _spell(tried["value"]) if tried and not tried["refusal"] else "not known"

    @property
    def after(self) -> str:
        return _spell(self.value)


def reported(gpu: GpuClockState, setting: str) -> Value:
    """Of the settings that the driver reports, which the locks are not."""
    return gpu["persistence"] if setting == "persistence" else gpu["application"]


def parse_clock(name: str, value: object) -> str:
    found = re.fullmatch(r"(max|default|keep)|([1-9][0-9]{1,4})\s*(?:mhz)?", str(value).strip().lower())
    if not found:
        raise ValueError(f"{name} must be max, default, keep or a number of MHz, not {str(value)[:40]!r}")
    return found[1] or found[2]


def actions(wish: Wish, gpus: list[GpuClockState], retry_denied: bool = False) -> list[ClockChange]:
    return [
        ClockChange(gpu, setting, value)
        for gpu in gpus
        for setting, value in _targets(wish, gpu).items()
        if not _holds(gpu, setting, value)
        and _refusal(gpu, setting, value) in ((None, DENIED) if retry_denied else (None,))
    ]


def findings(wish: Wish, gpus: list[GpuClockState]) -> list[FindingRecord]:
    """What stays unset. GPUs with the same reason share a finding."""
    groups: dict[tuple[str, Severity, str, str], list[str]] = {}
    for gpu in gpus:
        for shortfall in dict.fromkeys(_shortfalls(wish, gpu)):
            groups.setdefault(shortfall, []).append(str(gpu["index"]))
    return [
        {"id": name, "severity": severity, "summary": summary, "evidence": f"GPU {', '.join(which)}", "remedy": remedy}
        for (name, severity, summary, remedy), which in groups.items()
    ]


def _targets(wish: Wish, gpu: GpuClockState) -> dict[str, Value]:
    """In the order of setting: persistence keeps the rest, and locks come before application clocks."""
    targets: dict[str, Value] = {} if gpu["persistence"] is None else {"persistence": wish.persistence}
    clocks = _megahertz(wish, gpu)
    targets.update({clock: mhz for clock, mhz in clocks.items() if (clock, gpu["arch"]) != ("memory", HOPPER)})
    now, default = gpu["application"], gpu["default_application"]
    if clocks and now and default:
        pair = {**now, **{clock: mhz or default[clock] for clock, mhz in clocks.items()}}
        if pair == default or pair["graphics"] in dict(gpu["supported"]).get(pair["memory"], ()):
            targets["application"] = pair
    return targets


def _megahertz(wish: Wish, gpu: GpuClockState) -> dict[str, int | None]:
    """The clocks to set; None is the default."""
    supported = {memory: graphics for memory, graphics in gpu["supported"] if graphics}
    if gpu["mig"] or not supported:
        return {}
    memory = _choose("memory", wish.memory, list(supported), gpu)
    graphics = _choose("graphics", wish.graphics, supported[memory or max(supported)], gpu)
    return {clock: mhz for clock, mhz in zip(CLOCKS, (graphics, memory)) if getattr(wish, clock) != "keep"}


def _choose(clock: str, wanted: str, offered: list[int], gpu: GpuClockState) -> int | None:
    if not wanted.isdigit():
        return max(offered) if wanted == "max" else None
    if int(wanted) not in offered:
        nearest = sorted(sorted(offered, key=lambda mhz: abs(mhz - int(wanted)))[:2])
        evidence = f"the nearest on GPU {gpu['index']}: {' and '.join(map(str, nearest))} MHz"
        summary = f"a GPU has no {clock} clock of {wanted} MHz"
        raise Problem("clock_not_offered", summary, evidence, "Choose one that it has, or max.")
    return int(wanted)


def _holds(gpu: GpuClockState, setting: str, value: Value) -> bool:
    if setting in CLOCKS:
        return gpu["record"].get(setting) == {"value": value, "refusal": None}
    return reported(gpu, setting) == value


def _refusal(gpu: GpuClockState, setting: str, value: Value) -> str | None:
    tried = gpu["record"].get(setting)
    return tried["refusal"] if tried and tried["value"] == value else None


def _shortfalls(wish: Wish, gpu: GpuClockState) -> Iterator[tuple[str, Severity, str, str]]:
    targets = _targets(wish, gpu)
    refusals = {name: _refusal(gpu, name, value) for name, value in targets.items() if not _holds(gpu, name, value)}
    if DENIED in refusals.values():
        remedy = "Set them as root on the host, or add gpu_clocks to gpufabric_skip. gpufabric_force tries again."
        yield "clocks_not_permitted", "warning", "the driver does not permit setting clocks or persistence", remedy
        return
    if "persistence" not in targets or refusals.get("persistence"):
        yield "persistence_unsupported", "info", "persistence mode cannot be set", ""
    means = {setting for setting in targets if not refusals.get(setting)}
    for clock in CLOCKS:
        wanted = getattr(wish, clock)
        if wanted in ("default", "keep"):
            continue
        severity: Severity = "info" if wanted == "max" else "warning"
        if gpu["mig"]:
            yield "clocks_mig", severity, "clocks are left alone in MIG mode, where all instances share them", ""
        elif not means & {clock, "application"}:
            remedy = f"Set the {clock} clock to keep for this node."
            yield "clocks_unsupported", severity, f"the card or its driver cannot set the {clock} clock", remedy
        elif not wish.persistence:
            summary = "without persistence mode, the driver forgets the clocks when a GPU is not in use"
            yield "clocks_not_kept", "warning", summary, "Turn persistence on, or set the clocks to default."


def _spell(value: Value) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{clock} {value[clock]} MHz" for clock in CLOCKS if clock in value)
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    return f"{value} MHz"
