"""Look at this node and judge it, with the observers and the checks of a run."""

from __future__ import annotations

import time
from typing import Iterator, Sequence

from ..._base.finding import FindingRecord
from ..._base.guard import FAILED
from ..._base.homes import home_of
from ..._checks import incidents
from ..._checks.host_view import own_rails
from ..._checks.software import damaged
from ..._checks.subject import Subject
from ..._components.checks import OWN_OBSERVERS, OWN_PROBES
from ..._components.probes import PROBES
from ..._observation.records import Observation, Probes
from ..._receipts.receipts import read_receipts
from ..diagnose import diagnose_node
from ..observe.node import observe
from .records import HEALTHY, PROBLEM, UNKNOWN, Health, HealthSettings

# What is not known here. A driver that is slow to start looks the same as one that hangs.
_DOUBTS = ("driver_hung", "driver_crashed", "check_crashed", "hardware_memory_damaged")
_NEEDED = ("os", "gpus", "rdma", "gpu_health", "host_health")
# The logbook holds whatever else could not be read.
_CERTAIN = {entry.id for entry in incidents.CHECKS.entries}


def examine(settings: HealthSettings, timeout: float) -> Health:
    """timeout is for each part that is read."""
    prefix = settings["prefix"]
    observation = observe(
        prefix,
        settings["target"],
        container=None,
        components={name: {} for name in OWN_OBSERVERS},
        timeout=max(int(timeout), 1),
        logbook={"hours": settings["event_hours"], "accept": False, "write": True},
    )
    for environment in settings.get("environments", ()):
        held = {} if observation["prefix_untrusted"] else read_receipts(home_of(prefix, environment))
        observation["receipts"].update({f"{environment}/{name}": receipt for name, receipt in held.items()})
    probed = {name: PROBES[name](timeout=timeout) for name in OWN_PROBES if name in observation["receipts"]}
    return judge(observation, {"busy": observation["facts"]["busy"], "components": probed}, settings, time.time())


def judge(observation: Observation, probes: Probes, settings: HealthSettings, now: float) -> Health:
    criteria, receipts = settings["criteria"].copy(), observation["receipts"]
    criteria["states"] = {**dict.fromkeys(receipts, "current"), **dict.fromkeys(observation["waiting"], "deferred")}
    broken = [damaged(name, receipt["broken"]) for name, receipt in receipts.items() if receipt["broken"]]
    findings = diagnose_node(observation, probes, criteria, now, broken)["findings"]
    doubts = [*(_words(one) for one in findings if one["id"] in _DOUBTS), *_unread(observation)]
    faults = [one for one in findings if one["severity"] != "info" and one["id"] not in _DOUBTS]
    problems = [one for one in faults if one["severity"] == "error" or {one["id"], "all"} & set(settings["fail_on"])]
    if doubts:
        problems = [one for one in problems if one["id"] in _CERTAIN]
    not_tested = observation["logbook"]["unread"] if "logbook" in observation else []
    if problems:
        code, message = PROBLEM, _words(problems[0]) + _list("Also", problems[1:])
    elif doubts:
        code, message = UNKNOWN, doubts[0]
    else:
        rails = len(own_rails(Subject(observation, probes, criteria, now)))
        code, message = HEALTHY, f"GPUs: {len(observation['facts']['gpus'])}, rails: {rails}{_list('Warnings', faults)}"
        message += "".join(f". Not checked: {text}" for text in not_tested)
    return {"code": code, "message": message, "findings": findings, "not_tested": not_tested}


def _unread(observation: Observation) -> Iterator[str]:
    facts = observation["facts"]
    for name in _NEEDED:
        if facts["unknown"].get(name, "").startswith(FAILED):
            yield f"{name}: {facts['unknown'][name]}"
    health, driver = facts["gpu_health"], facts["driver"]
    if health and health["gpus"] is None and driver and not driver["error"] and not facts["lost_gpus"]:
        yield f"the GPUs' counters: {facts['unknown'].get('gpu_health.gpus')}"
    if observation["prefix_untrusted"]:
        yield f"what the node remembers cannot be trusted: {observation['prefix_untrusted']}"


def _words(finding: FindingRecord) -> str:
    first = finding["evidence"].partition("\n")[0]
    return f"{finding['summary']}{': ' + first if first else ''} [{finding['id']}]"


def _list(title: str, findings: Sequence[FindingRecord]) -> str:
    return f". {title}: {', '.join(dict.fromkeys(one['id'] for one in findings))}" if findings else ""
