"""The page's section on the tests with real ranks: what is proven, and a plot of each test's groups."""

from __future__ import annotations

from collections.abc import Sequence

from ..._model.proof import RDMA, label_of
from ..._model.report import DEFAULT_ENVIRONMENT, Proof, Report, key_of_part
from ..proof_lines import figures, proof_lines
from .markup import Fleet, Markup, host_list, note, table, tag
from .reading import counted, grouped, measurement

MOST_BARS = 300
STAGES = {"alone": "each node alone", "pair": "pairs", "whole": "all together", "bisect": "narrowing down"}


def proofs(report: Report, fleet: Fleet) -> object:
    rows = [
        fleet.row(names, tag("span", word, css=f"badge {'ready' if word == 'proven' else 'error'}"), text)
        for word, names, text in proof_lines(fleet.hosts)
    ]
    # The fabric test has maps of its own.
    ran = (proof for proof in report.get("proofs") or () if proof.get("stage") != "kept" and proof["test"] != RDMA)
    groups = grouped(((_label(proof), _stage(proof)), proof) for proof in ran)
    plots = [_plot(fleet, f"{label}: {STAGES.get(stage, stage)}", some) for (label, stage), some in groups.items()]
    if not rows and not plots:
        return None
    return [table(("Result", "Test", "Nodes"), rows), tag("div", plots, css="cards halves plots") if plots else None]


def _label(proof: Proof) -> str:
    named = None if proof["environment"] == DEFAULT_ENVIRONMENT else proof["environment"]
    return key_of_part(named, label_of(proof["test"], proof.get("variant")))


def _stage(proof: Proof) -> str:
    stage = proof.get("stage", "pair")
    return "pair" if stage == "retest" else stage


def _plot(fleet: Fleet, title: str, some: Sequence[Proof]) -> Markup:
    """A bar for each group, the worst first."""
    metric = next((name for proof in some for name in proof["metrics"]), "")
    values = [measurement(proof["metrics"].get(metric)) or 0 for proof in some]
    sign = -1 if metric.endswith("_us") else 1
    ranked = sorted(zip(some, values, strict=True), key=lambda item: (item[0]["ok"], sign * item[1]))
    top = max(values) or 1
    rows = [
        tag(
            "tr",
            tag("td", host_list(proof["hosts"])),
            tag("td", _bar(value / top, proof["ok"])),
            tag("td", figures([{metric: value}]) if value else None, _remark(proof)),
            data_nodes=fleet.places(proof["hosts"]),
        )
        for proof, value in ranked[:MOST_BARS]
    ]
    failed = sum(not proof["ok"] for proof in some)
    heading = tag("header", tag("h3", title), tag("small", f"{counted(len(some), 'group')}, {failed:,} failed"))
    rest = note(f"{len(some) - len(rows):,} more are in report.json.") if len(some) > len(rows) else None
    places = fleet.places(host for proof in some for host in proof["hosts"])
    return tag("article", heading, table(("Nodes", "", "Result"), rows), rest, css="card", data_nodes=places)


def _bar(share: float, ok: bool) -> Markup:
    """An SVG, since the page's policy allows no style of an element's own."""
    filled = tag("rect", width=f"{max(100 * share, 1):.1f}%", height="100%")
    return tag("svg", filled, css=f"bar {'ready' if ok else 'error'}", aria_hidden="true")


def _remark(proof: Proof) -> Markup:
    return tag("div", tag("small", f"✓ {proof['transport'] or ''}" if proof["ok"] else f"✕ {proof['error']}"))
