"""The report as one HTML page that loads nothing. It reads whole without its script, which filters and folds."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path

from ....module_utils._base.finding import STATUSES
from ..._model.report import Report
from . import heat_maps, proof_plots, sections
from .markup import Fleet, Markup, tag
from .reading import caveats, counted

MOST_NAMED_TILES = 64
SECTIONS = {
    "Problems": sections.problems,
    "Plan": sections.plan,
    "Waived": sections.waived,
    "Changes": sections.changes,
    "Drift": sections.drift,
    "Proofs": proof_plots.proofs,
    "GPU to GPU": heat_maps.peers,
    "Node to node": heat_maps.fabric,
    "Stack": sections.stack,
    "Not tested": sections.not_tested,
}


def render(report: Report) -> str:
    fleet = Fleet(report)
    style, script = _source("page.css"), _source("page.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    verdict = "OK" if report["ok"] else "Not OK"
    contents = {title: content for title, section in SECTIONS.items() if (content := section(report, fleet))}
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{verdict} · gpufabric {report['mode']}"),
        tag("style", style),
    )
    main = tag(
        "main",
        tag("h1", tag("span", verdict, css=f"badge {'ready' if report['ok'] else 'error'}"), " ", _headline(report)),
        tag("p", f"{report['mode']} · {sections.moment(report['time'])}", css="note"),
        [tag("p", text, css="notice") for text in caveats(report)],
        _glance(report, fleet),
        [tag("section", tag("h2", title), content, id=_anchor(title)) for title, content in contents.items()],
    )
    body = tag("body", _bar(list(contents)), main, tag("script", script))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _source(name: str) -> Markup:
    return Markup(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def _headline(report: Report) -> str:
    total = len(report["hosts"])
    troubled = total - report["counts"].get("ready", 0)
    if report["mode"] == "early":
        return "The run has not finished"
    if troubled:
        return f"{troubled:,} of {counted(total, 'node')} {'needs' if troubled == 1 else 'need'} attention"
    return f"{counted(total, 'node')} {'is' if total == 1 else 'are'} ready"


def _bar(titles: list[str]) -> Markup:
    controls = tag(
        "div",
        tag("input", id="filter", type="search", placeholder="Filter by node  ( / )", aria_label="Filter by node"),
        tag("button", "Theme", id="theme", aria_label="Switch between light and dark"),
        id="controls",
        hidden="",
    )
    links = tag("nav", [tag("a", title, href=f"#{_anchor(title)}") for title in titles])
    return tag("header", tag("strong", "gpufabric"), links, controls, id="bar")


def _glance(report: Report, fleet: Fleet) -> Markup:
    counts = [
        tag("button", tag("b", f"{count:,}"), " ", status.replace("_", " "), css=status, value=status)
        for status in STATUSES
        if (count := report["counts"].get(status))
    ]
    tiles = [
        tag("button", name, css=host["status"], title=f"{name}: {host['status'].replace('_', ' ')}", tabindex=-1)
        for name, host in fleet.hosts.items()
    ]
    density = "dense" if len(tiles) > MOST_NAMED_TILES else None
    return tag(
        "div",
        tag("div", counts, tag("small", id="matches", role="status"), id="statuses"),
        tag("div", tiles, id="tiles", css=density, role="toolbar", aria_label="Nodes"),
        css="card",
    )
