"""A dry run's plan for a person. Whatever like nodes share is said once."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from .._model.forecast import HostPlan, PlannedBuild, PlannedStep
from .._model.report import ComponentEntry, HostEntry, Report
from .grouping import host_names, section
from .problem_lines import problem_lines

MOST_VARIANTS = 4
MOST_ITEMS = 24
WIDTH = 116
_JOBS = {
    "idle": "Would disturb a job, and so would wait if one started",
    "wait": "Would wait for jobs to end",
    "drain": "Would drain the node first",
    "disturb": "Would disturb the jobs that run now",
}
_ACTIONS = "would"  # the label of items that are sentences, and so get a line each
_REBOOTS = {"needed": "Would need a reboot", "automatic": "Would reboot"}
_Details = list[tuple[str, tuple[str, ...]]]  # labels, with their items
_Work = dict[str, dict[str, dict[str, _Details]]]  # by component, heading and node


def has_plan(report: Report) -> bool:
    """A stored report of an earlier release has none. Nor has a node that could not be read."""
    hosts = report["hosts"].values()
    return report["mode"] == "check" and (any("plan" in host for host in hosts) or not any(h["facts"] for h in hosts))


def shown_state(host: HostEntry, component: ComponentEntry) -> str:
    """A dry run's report has `applied` for what is only forced."""
    return "pending" if "plan" in host and component["state"] == "applied" else component["state"]


def plan_lines(hosts: Mapping[str, HostEntry]) -> list[str]:
    left_out = {name: why for name, host in hosts.items() if (why := _why_left_out(host))}
    plans = {name: host["plan"] for name, host in hosts.items() if name not in left_out}
    builds: _Work = defaultdict(lambda: defaultdict(dict))
    changes: _Work = defaultdict(lambda: defaultdict(dict))
    for node, plan in plans.items():
        for name, build in ((name, build) for name, own in plan["builds"].items() for build in own):
            builds[name][_build_heading(name, build)][node] = [("would install", tuple(build["packages"]))]
        for name, step in plan["steps"].items():
            changes[name][_title(name, step)][node] = _details(step, node)
    lines = [*_work("Would build", builds), *_work("Would change", changes)]
    if plans and not lines:
        lines = ["", "Nothing would be built or changed."]
    components = ((node, *item) for node in plans for item in hosts[node]["components"].items())
    failing = ((node, name) for node, name, entry in components if entry["state"] == "failed")
    lines += section("Would fail, for the error above", _by_text(failing))
    lines += _disturbances(plans, hosts)
    for kind, title in _REBOOTS.items():
        if names := [name for name, plan in plans.items() if plan["reboot"] == kind]:
            lines += ["", f"{title}: {host_names(names)}"]
    lines += section("Would clear", _by_text((name, one) for name in plans for one in plans[name]["cleared_findings"]))
    new = {name: host["plan"]["new_findings"] for name, host in hosts.items() if "plan" in host}
    if afterwards := [f"  {line}" for line in problem_lines(new) if line]:
        lines += ["", "Would also report afterwards:", *afterwards]
    return lines + _left_out(left_out, some_go_on=bool(plans))


def _why_left_out(host: HostEntry) -> str | None:
    if host["status"] == "unreachable":
        return "could not be reached"
    if "plan" not in host or host["plan"]["refused"]:
        return "refused"
    return None


def _left_out(reasons: Mapping[str, str], some_go_on: bool) -> list[str]:
    groups = defaultdict(list)
    for name, why in reasons.items():
        groups[why].append(name)
    if some_go_on:
        return section("Would leave unchanged", [f"{host_names(names)}: {why}" for why, names in groups.items()])
    parts = []
    for why, names in groups.items():
        nodes, were = ("1 node", "was") if len(names) == 1 else (f"{len(names)} nodes", "were")
        parts.append(f"{nodes} {were} refused" if why == "refused" else f"{nodes} {why}")
    return ["", f"Cannot apply: {', and '.join(parts) or 'there is no node'}."]


def _title(name: str, work: PlannedStep | PlannedBuild) -> str:
    return f"{name} {work['version']}".strip() + f" ({work['reason']})"


def _build_heading(name: str, build: PlannedBuild) -> str:
    only = "" if build["compiles"] else ", only fetched"
    return _title(name, build) + only + (", unless the store has it" if build["unless_stored"] else "")


def _details(step: PlannedStep, node: str) -> _Details:
    return [
        ("would install", tuple(step["packages"])),
        ("would create", _by_folder(step["creates"], node)),
        ("would change", _by_folder(step["changes"], node)),
        ("may rewrite", _by_folder(step["may_change"], node)),
        ("would set up the service", tuple(step["services"])),
        ("would load the kernel module", tuple(step["modules"])),
        ("would listen on port", tuple(map(str, step["ports"]))),
        (_ACTIONS, tuple(step["actions"])),
    ]


def _by_folder(paths: Iterable[str], node: str) -> tuple[str, ...]:
    folders = defaultdict(list)
    for path in paths:
        folder, _slash, name = path.rpartition("/")
        folders[folder].append("NODE" if name == node else name)  # so that like nodes stay alike
    return tuple(
        f"{folder}/{names[0]}" if len(names) == 1 else f"{folder}/{{{','.join(names)}}}"
        for folder, names in folders.items()
    )


def _work(title: str, work: _Work) -> list[str]:
    lines = []
    for name, headings in work.items():
        groups = sorted(headings.items(), key=lambda group: -len(group[1]))
        for heading, details in groups[:MOST_VARIANTS]:
            lines += [f"  {host_names(details)}: {heading}", *_shared(details)]
        if rest := [node for heading, details in groups[MOST_VARIANTS:] for node in details]:
            lines.append(f"  {host_names(rest)}: {name}, for other reasons that are in report.json")
    return ["", f"{title}:", *lines] if lines else []


def _shared(details: Mapping[str, _Details]) -> Iterator[str]:
    """Each item with the nodes that it concerns, so that one node's odd file does not repeat all the others."""
    nodes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for node, own in details.items():
        for label, items in own:
            by_item = nodes[label]
            for item in items:
                by_item[item].append(node)
    for label, by_item in nodes.items():
        by_nodes = defaultdict(list)
        for item, names in by_item.items():
            by_nodes[tuple(names)].append(item)
        variants = sorted(by_nodes.items(), key=lambda variant: -len(variant[0]))
        for some, listed in variants[:MOST_VARIANTS]:
            where = "" if len(some) == len(details) else f"on {host_names(some)}, "
            shown = listed[:MOST_ITEMS]
            shown[-1] += f" and {len(listed) - MOST_ITEMS} more" if len(listed) > MOST_ITEMS else ""
            for text in shown if label == _ACTIONS else [", ".join(shown)]:
                yield from _wrapped(f"{where}{label} {text}")
        if rest := [name for some, listed in variants[MOST_VARIANTS:] for name in some]:
            yield f"    on {host_names(set(rest))}, {label} more, as in report.json"


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 6, break_long_words=False, break_on_hyphens=False
    )


def _disturbances(plans: Mapping[str, HostPlan], hosts: Mapping[str, HostEntry]) -> list[str]:
    by_kind = defaultdict(list)
    for node, plan in plans.items():
        own = defaultdict(list)
        for name, step in plan["steps"].items():
            entry = hosts[node]["components"].get(name)
            if entry and entry["state"] == "deferred" and plan["jobs"] == "wait":
                own["wait"].append(name)
            elif step["disturbs_jobs"]:
                own["idle" if plan["jobs"] == "wait" else plan["jobs"]].append(name)
        for kind, names in own.items():
            by_kind[kind].append((node, ", ".join(names)))
    return [line for kind, title in _JOBS.items() for line in section(title, _by_text(by_kind[kind]))]


def _by_text(texts: Iterable[tuple[str, str]]) -> list[str]:
    groups = defaultdict(list)
    for node, text in texts:
        groups[text].append(node)
    return [f"{host_names(names)}: {text}" for text, names in groups.items()]
