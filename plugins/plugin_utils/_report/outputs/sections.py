"""The page's sections that are lists. Each is empty when the report has nothing for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._base.finding import FindingRecord
from ....module_utils._facts.records import Facts
from ..._model.report import HostEntry, Report
from ..._model.urgency import urgency
from ..plan_lines import has_plan, plan_lines, shown_state
from .markup import Fleet, Markup, host_list, note, table, tag
from .reading import grouped

LONGEST_FACT = 120
_Found = Sequence[tuple[str, FindingRecord]]


def problems(report: Report, fleet: Fleet) -> object:
    groups = grouped(
        ((finding["severity"], finding["id"], finding["summary"]), (name, finding))
        for name, host in fleet.hosts.items()
        for finding in host["findings"]
    )
    ranked = sorted(groups, key=lambda key: (urgency(*key[:2]), -len(groups[key])))
    cards = [_problem(fleet, *key, groups[key]) for key in ranked]
    return tag("div", cards, css="cards", data_most=12) if cards else note("None found.")


def _problem(fleet: Fleet, severity: str, finding_id: str, summary: str, found: _Found) -> Markup:
    names = [name for name, finding in found]
    evidence = grouped((finding["evidence"], name) for name, finding in found if finding["evidence"])
    remedies = grouped((finding["remedy"], name) for name, finding in found if finding["remedy"])
    consequences = grouped(
        (f"{hidden['summary']} [{hidden['id']}]", name)
        for name in dict.fromkeys(names)
        for hidden in fleet.hosts[name].get("hidden") or ()
        if hidden["cause"] == finding_id
    )

    def part(label: str, element: str, texts: Mapping[str, list[str]]) -> list[Markup]:
        variants = [
            tag("div", None if some == names else host_list(some), tag(element, text), data_nodes=fleet.places(some))
            for text, some in texts.items()
        ]
        return [tag("dt", label), tag("dd", tag("div", variants, data_most=3))] if variants else []

    return tag(
        "article",
        tag("header", tag("span", severity, css="badge"), tag("h3", summary), tag("code", finding_id, css="id")),
        tag(
            "dl",
            [tag("dt", "Nodes"), tag("dd", host_list(names))],
            part("Found", "pre", evidence),
            part("Remedy", "p", remedies),
            part("Explains", "p", consequences),
        ),
        css=f"card {severity}",
        data_nodes=fleet.places(names),
    )


def plan(report: Report, fleet: Fleet) -> object:
    return tag("div", tag("pre", "\n".join(plan_lines(fleet.hosts)).strip()), css="card") if has_plan(report) else None


def waived(report: Report, fleet: Fleet) -> object:
    groups = grouped(
        ((finding["summary"], finding["id"], finding["reason"]), name)
        for name, host in fleet.hosts.items()
        for finding in host.get("waived") or ()
    )
    rows = [
        fleet.row(names, [summary, " ", tag("code", finding_id, css="id")], reason)
        for (summary, finding_id, reason), names in groups.items()
    ]
    return table(("Finding", "Reason", "Nodes"), rows)


def changes(report: Report, fleet: Fleet) -> object:
    changed = report.get("changes")
    if not changed:
        return None
    rows = [
        fleet.row(item["hosts"], item["subject"], _value(item["before"]), _value(item["after"]))
        for item in changed["items"]
    ]
    since = note(f"{'Since' if rows else 'None since'} {moment(changed['since'])}.")
    return [since, table(("What", "Before", "After", "Nodes"), rows)]


def drift(report: Report, fleet: Fleet) -> object:
    cards = []
    for entry in report.get("drift") or ():
        rows = [
            fleet.row(value["hosts"], [_value(value["value"]), " ", _odd(value["odd"])])
            for value in sorted(entry["values"], key=lambda value: not value["odd"])
        ]
        heading = tag("header", tag("h3", entry["property"]), tag("small", entry["group"]))
        places = fleet.places(name for value in entry["values"] for name in value["hosts"])
        cards.append(tag("article", heading, table(("Value", "Nodes"), rows), css="card", data_nodes=places))
    return tag("div", cards, css="cards halves", data_most=12) if cards else None


def _odd(odd: bool) -> Markup | None:
    return tag("span", "odd one out", css="badge warning") if odd else None


def _value(value: str | None) -> Markup:
    return tag("small", "none") if value is None else tag("code", value)


def moment(time: str) -> str:
    return time.replace("T", " ").replace("+00:00", " UTC")


def stack(report: Report, fleet: Fleet) -> object:
    groups = grouped(((_machine(host), _components(host)), name) for name, host in fleet.hosts.items())
    rows = [
        fleet.row(names, *([tag("div", line) for line in lines] for lines in key))
        for key, names in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]
    return table(("Machine", "Components", "Nodes"), rows)


def _machine(host: HostEntry) -> tuple[str, ...]:
    lines = _known(host["facts"]) if host["facts"] else ()
    return tuple(line[:LONGEST_FACT] for line in lines) or ("could not be read",)


def _known(facts: Facts) -> Iterator[str]:
    gpus, driver, toolkit, python = facts["gpus"], facts["driver"], facts["toolkit"], facts["python"]
    if gpus:
        yield f"{len(gpus)} x {gpus[0]['name'] or 'GPU'}"
    if driver and driver["version"]:
        yield f"driver {driver['version']}"
    if toolkit and toolkit["version"]:
        yield f"{toolkit['kind'].upper()} toolkit {toolkit['version']}"
    if python and python["torch"] and python["torch"]["version"]:
        yield f"torch {python['torch']['version']}"
    system = (facts["os"]["id"], facts["os"]["version"], facts["os"]["kernel"])
    if None not in system:
        yield " ".join(map(str, system))


def _components(host: HostEntry) -> tuple[str, ...]:
    return tuple(
        f"{name} {entry['version'] or ''} ({shown_state(host, entry)})"
        for name, entry in host["components"].items()
        if entry["state"] != "left_out"
    ) or ("none",)


def not_tested(report: Report, fleet: Fleet) -> object:
    groups = grouped((text, name) for name, host in fleet.hosts.items() for text in host["not_tested"])
    return table(("What, and why", "Nodes"), [fleet.row(names, text) for text, names in groups.items()])
