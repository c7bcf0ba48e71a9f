"""The report for a person: short, like nodes grouped, problems first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from ...module_utils._base.finding import STATUSES, FindingRecord, HostStatus
from ...module_utils._checks.peer_findings import summarize as summarize_peers
from .._config.text import printable
from .._diagnosis.profile import RAIL_NAMES
from .._model.plan import NodePlan
from .._model.report import Change, Changes, Drift, HostEntry, Report
from .forecast import reason_for
from .grouping import MOST_GROUPS, host_names, section
from .plan_lines import has_plan, plan_lines, shown_state
from .problem_lines import problem_lines
from .proof_lines import fabric_lines, proof_lines

_Key = TypeVar("_Key")
_Host = TypeVar("_Host")


def summarize(report: Report, path: str | None = None) -> list[str]:
    hosts = report["hosts"]
    counts = ", ".join(f"{count} {status}" for status, count in report["counts"].items())
    lines = [f"{'OK' if report['ok'] else 'NOT OK'} ({report['mode']}): {counts}"]
    if (scope := report.get("scope")) and not scope["whole"]:
        why = f": {reason}" if (reason := scope.get("reason")) else ""
        lines.append(f"This is not known to be the whole fleet{why}.")
    lines += problem_lines({name: _problems(host) for name, host in hosts.items()})
    lines += plan_lines(hosts) if has_plan(report) else []
    lines += section("Drift", [line for difference in report.get("drift") or () for line in _drift(difference)])
    lines += summarize_changes(changes) if (changes := report.get("changes")) else []
    lines.append("")
    if targets := [f"{names}: {text}" for text, names in _grouped(hosts, _target)]:
        lines += [*targets, ""]
    by_status = _grouped(hosts, _status_and_components, lambda key: STATUSES.index(key[0]))
    lines += [f"{status:<12}{names}  {text}" for (status, text), names in by_status]
    lines += [f"{'chose':<12}{names}  {text}" for text, names in _grouped(hosts, _chosen)]
    lines += [f"{'loaded':<12}{names}  {text}" for text, names in _grouped(hosts, _loaded)]
    lines += [f"{'probed':<12}{names}  {text}" for text, names in _grouped(hosts, _probed)]
    lines += [f"{'probed':<12}{line}" for line in fabric_lines(report.get("fabric"))]
    lines += [f"{word:<12}{host_names(names)}  {text}" for word, names, text in proof_lines(hosts)[:MOST_GROUPS]]
    lines += [f"{'left out':<12}{names}  {text}" for text, names in _grouped(hosts, _left_out)]
    lines += [f"{'waived':<12}{names}  {text}" for text, names in _grouped(hosts, _waived)]
    if path:
        lines.append(f"{'report':<12}{path} (and report.html)")
    not_tested = _grouped(hosts, lambda host: host["not_tested"])
    lines += ["", *(f"Not tested on {names}: {text}" for text, names in not_tested)] if not_tested else []
    return [printable(line) for line in lines]


def summarize_plans(plans: Mapping[str, NodePlan], dry_run: bool = False) -> list[str]:
    def work(plan: NodePlan) -> Iterator[str]:
        yield from (("would set up " if dry_run else "") + _work_line(name, plan) for name in plan.runnable)
        unless = ", unless the store has it" if plan.node and plan.node.settings["gpufabric_store"] else ""
        builds = "would build" if dry_run else "builds"
        yield from (f"{builds} {supply.component}{unless}" for supply in plan.supplies if supply.build)

    return [printable(f"{names}: {text}") for text, names in _grouped(plans, work)]


def summarize_refusals(plans: Mapping[str, NodePlan]) -> list[str]:
    errors = {name: [one.record() for one in plan.findings if one.severity == "error"] for name, plan in plans.items()}
    return list(map(printable, problem_lines(errors)))


def summarize_undone_rollbacks(plans: Mapping[str, NodePlan]) -> list[str]:
    def undone(plan: NodePlan) -> Iterator[str]:
        return (_work_line(name, plan) for name in plan.runnable if plan.decisions[name].undoes_rollback)

    return [printable(f"{names}: {text}") for text, names in _grouped(plans, undone)]


def _work_line(name: str, plan: NodePlan) -> str:
    decision = plan.decisions[name]
    return " ".join(filter(None, (name, decision.step.version if decision.step else "", f"({reason_for(decision)})")))


def summarize_changes(changes: Changes) -> list[str]:
    lines = [f"{host_names(item['hosts'])}: {item['subject']}: {_change(item)}" for item in changes["items"]]
    return [printable(line) for line in section(f"Changed since {changes['since']}", lines)]


def _change(item: Change) -> str:
    if told := _other_rails(item["subject"], item["before"], item["after"]):
        return f"now {told}"
    return f"{item['before'] or '-'} -> {item['after'] or '-'}"


def _grouped(
    hosts: Mapping[str, _Host], keys: Callable[[_Host], Iterable[_Key]], rank: Callable[[_Key], int] = lambda key: 0
) -> list[tuple[_Key, str]]:
    groups = defaultdict(list)
    for name, host in hosts.items():
        for key in keys(host):
            groups[key].append(name)
    ranked = sorted(groups, key=rank)
    shown = [(key, host_names(groups[key])) for key in ranked[:MOST_GROUPS]]
    if len(ranked) > MOST_GROUPS:
        shown.append((ranked[MOST_GROUPS], f"({len(ranked) - MOST_GROUPS} more groups in report.json, such as)"))
    return shown


def _problems(host: HostEntry) -> list[FindingRecord]:
    told_elsewhere = ["drift_software"]
    if plan := host.get("plan"):
        told_elsewhere += ["component_pending", *plan["cleared_findings"]]
    return [finding for finding in host["findings"] if finding["id"] not in told_elsewhere]


def _drift(difference: Drift) -> Iterator[str]:
    for value in difference["values"]:
        if value["odd"]:
            first = difference["values"][0]
            usual = "" if first["odd"] else f" ({len(first['hosts'])} like nodes have {first['value']})"
            if usual and (told := _other_rails(difference["property"], first["value"], value["value"])):
                yield f"{RAIL_NAMES} {told}: {host_names(value['hosts'])} (against {len(first['hosts'])} like nodes)"
            else:
                yield f"{difference['property']} {value['value']}: {host_names(value['hosts'])}{usual}"


def _other_rails(subject: str, usual: str | None, found: str | None) -> str:
    """How two lists of rails differ, so that nobody has to compare them by eye. Empty if they share none."""
    had, has = ((names or "").split(", ") for names in (usual, found))
    if subject != RAIL_NAMES or set(had).isdisjoint(has):
        return ""
    parts = {"without": [name for name in had if name not in has], "with": [name for name in has if name not in had]}
    return " and ".join(f"{word} {', '.join(names)}" for word, names in parts.items() if names)


def _target(host: HostEntry) -> Iterator[str]:
    facts = host["facts"]
    if not facts:
        return
    python, toolkit, driver, gpus = facts["python"], facts["toolkit"], facts["driver"], facts["gpus"]
    parts = [f"{python['executable']} (Python {python['version']})" if python else "no target Python"]
    if "environments" in host:
        parts = []
    elif facts.get("container"):
        parts[0] += f" in the container {facts['container']['name']}"
    if python:
        parts.append(f"torch {python['torch']['version']}" if python["torch"] else "no torch")
    parts.append(f"{toolkit['kind'].upper()} toolkit {toolkit['version']}" if toolkit else "no toolkit")
    parts.append(f"driver {driver['version']}" if driver else "no driver")
    parts.append(f"{len(gpus)} x {gpus[0]['name']} ({gpus[0]['arch']})" if gpus else "no GPU")
    yield ", ".join(parts)
    for name, own in host.get("environments", {}).items():
        torch = f"torch {own['torch']}" if own["torch"] else "no torch"
        yield (
            f"{name} is {own['python']} (Python {own['python_version']}), {torch}"
            if own["python"]
            else f"{name} has no Python"
        )


def _status_and_components(host: HostEntry) -> list[tuple[HostStatus, str]]:
    named = host.get("environments", {}).items()
    own = [(entry["status"], f"{name}: {_components(host, name)}") for name, entry in named]
    return [(host["status"], _components(host, "")), *own]


def _components(host: HostEntry, environment: str) -> str:
    shown = []
    for key, entry in host["components"].items():
        holder, _slash, name = key.rpartition("/")
        if holder == environment and entry["state"] != "left_out":
            state = "" if entry["state"] == "current" else f"({shown_state(host, entry)})"
            shown.append(" ".join(filter(None, (name, entry["version"], state))))
    return ", ".join(shown)


def _chosen(host: HostEntry) -> list[str]:
    entries = host["components"].items()
    return [f"{name} {entry['version']}: {entry['why']}" for name, entry in entries if entry.get("why")]


def _loaded(host: HostEntry) -> Iterator[str]:
    if (loaded := host.get("loaded")) and loaded["ok"]:
        yield f"{', '.join(loaded['modules'])} as {loaded['user']}"
    for name, own in host.get("environments", {}).items():
        if (loaded := own.get("loaded")) and loaded["ok"]:
            yield f"{name}: {', '.join(loaded['modules'])} as {loaded['user']}"


def _probed(host: HostEntry) -> Iterator[str]:
    if host["peer_access"]:
        result = summarize_peers(host["peer_access"])
        yield f"peer access{' was' if result.startswith('not tested') else ':'} {result}"
    if any(isinstance(login, dict) and "error" not in login for login in host.get("mesh_logins", {}).values()):
        yield "mesh: logged in to the next node in the ring"


def _left_out(host: HostEntry) -> list[str]:
    by_reason = defaultdict(list)
    for name, entry in host["components"].items():
        if entry["state"] == "left_out":
            by_reason[entry["reason"]].append(name)
    return [f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()]


def _waived(host: HostEntry) -> list[str]:
    return [f"{finding['id']}: {finding['reason']}" for finding in host.get("waived") or ()]
