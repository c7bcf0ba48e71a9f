"""report.json, and the few figures that a run publishes as its statistics."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import TypedDict

from ...module_utils._base.finding import STATUSES, Failure, HostStatus
from ...module_utils._checks.settle import Diagnosis, unless_refused
from ...module_utils._observation.records import Probes
from ...module_utils._operations.diagnose import settle
from .._components.criteria import waivers
from .._config.hostlist import compress
from .._diagnosis.diagnose import diagnose, differences
from .._diagnosis.member import Member
from .._model.history import History, host_of
from .._model.plan import NodePlan
from .._model.report import SCHEMA, FleetScope, HostDetails, HostEntry, Report
from .environments import take_in
from .forecast import host_plan
from .verdict import judge_node

ALWAYS_BAD = ("failed", "unreachable")
LONGEST_HOST_LIST = 2000


class Statistics(TypedDict):
    schema: int
    ok: bool
    mode: str
    counts: dict[HostStatus, int]
    scope: FleetScope | None
    hosts: dict[HostStatus, str]  # as host lists


def timestamp() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def build_report(plans: Mapping[str, NodePlan], histories: Mapping[str, History], mode: str, time: str) -> Report:
    judged = {name: judge_node(plan, histories[name], mode) for name, plan in plans.items()}
    now = datetime.fromisoformat(time).timestamp()
    subjects = [
        Member(
            name,
            node.settings,
            node.environment.observation,
            _answered(histories[name].probes),
            entry["components"],
            now,
            judged[node.host.name][1]["components"] if node.host else None,
        )
        for name, (findings, entry) in judged.items()
        if (node := plans[name].node) and entry["facts"] and mode != "early"
    ]
    diagnosed = diagnose(subjects)
    hosts = {
        name: _entry(settle([*findings, *diagnosed.get(name, ())], _waived(plans[name])), entry)
        for name, (findings, entry) in judged.items()
    }
    for name, host in hosts.items():
        if mode == "check" and (forecast := histories[name].forecast):
            probes = _answered(histories[name].probes)
            host["plan"] = host_plan(forecast, probes.get("outlooks", {}) if probes else {}, host)
    named: dict[str, dict[str, HostEntry]] = defaultdict(dict)
    for key, history in histories.items():
        if history.environment and key in hosts:
            named[host_of(key, history.environment)][history.environment] = hosts.pop(key)
    for name, environments in named.items():
        take_in(hosts[name], environments)
    bad = any(host["status"] in (*ALWAYS_BAD, *histories[name].fail_on) for name, host in hosts.items())
    bad = bad or any(map(is_undecided, hosts.values()))
    return {
        "schema": SCHEMA,
        "ok": bool(hosts) and not bad,
        "mode": mode,
        "time": time,
        "counts": counts_of(hosts),
        "hosts": hosts,
        "drift": differences(subjects),
    }


def counts_of(hosts: Mapping[str, HostEntry]) -> dict[HostStatus, int]:
    counts = Counter(host["status"] for host in hosts.values())
    return {status: counts[status] for status in STATUSES if counts[status]}


def is_undecided(host: HostEntry) -> bool:
    """It may be healthy, so it is not failed. But some node is broken, so the run is not ok."""
    return any(finding["id"] == "proof_undecided" for finding in host["findings"])


def _answered(probes: Probes | Failure | None) -> Probes | None:
    return None if probes is None or "finding" in probes else probes


def _entry(diagnosis: Diagnosis, details: HostDetails) -> HostEntry:
    return {
        "status": diagnosis["status"],
        "findings": diagnosis["findings"],
        "hidden": diagnosis["hidden"],
        "waived": diagnosis["waived"],
        **details,
    }


def _waived(plan: NodePlan) -> dict[str, str]:
    return unless_refused(waivers(plan.node.settings), plan.findings) if plan.node else {}


def statistics(report: Report) -> Statistics:
    """Small at any fleet size. It holds no text from nodes, because AWX passes it on as variables."""
    hosts = {
        status: _host_list(sorted(name for name, host in report["hosts"].items() if host["status"] == status))
        for status in report["counts"]
    }
    return {
        "schema": report["schema"],
        "ok": report["ok"],
        "mode": report["mode"],
        "counts": report["counts"],
        "scope": report.get("scope"),
        "hosts": hosts,
    }


def _host_list(names: list[str]) -> str:
    """Cut at a whole name, so that it still works as a limit."""
    while len(listed := compress(names)) > LONGEST_HOST_LIST:
        names = names[: len(names) * 3 // 4]
    return listed
