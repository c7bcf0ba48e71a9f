"""GPU to GPU, and node to node. Every cell has a figure or a sign, so none depends on its colour."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ....module_utils._checks.peer_findings import FAULTS
from ....module_utils._probes.records import Pair
from ..._model.report import ENDS, End, Report, Transfer, port_at
from .markup import Fleet, Markup, host_list, note, table, tag
from .reading import best_by_rail, counted, grouped, measurement, standing

SHADES = 4
MOST_GPUS = 32
MOST_PEER_MAPS = 60
MOST_FAILED_TRANSFERS = 500
LONGEST_SIDE = 16
LINKS = {"nvswitch": "NVSwitch", "nvlink": "NVLink", "xgmi": "xGMI", "pcie": "PCIe"}
PEER_SIGNS = {"ok": "✓", "no_access": "—", "not_tested": "?", **dict.fromkeys(FAULTS, "✕")}


class _Link(NamedTuple):
    """What like nodes have in common; their rates always differ a little."""

    source: int
    target: int
    kind: str
    status: str
    slow: bool


_Rates = Sequence[float | None]


def peers(report: Report, fleet: Fleet) -> object:
    groups: dict[tuple[_Link, ...], dict[str, _Rates]] = defaultdict(dict)
    for name, host in fleet.hosts.items():
        pairs = host["peer_access"]["pairs"] if host["peer_access"] else []
        if pairs and all(map(_can_be_drawn, pairs)):
            rates = [measurement(pair["gb_per_s"]) for pair in pairs]
            groups[_links(pairs, rates)][name] = rates
    if not groups:
        return None
    ranked = sorted(groups, key=lambda links: (_health(links), -len(groups[links])))
    maps = [_peer_map(fleet, links, groups[links]) for links in ranked[:MOST_PEER_MAPS]]
    rest = [name for links in ranked[MOST_PEER_MAPS:] for name in groups[links]]
    return [
        note("GB/s from the row's GPU to the column's. Like nodes share a map, which has their lowest figures."),
        tag("div", maps, css="cards columns", data_most=6),
        tag("small", "✕ the write failed · ▾ under half of the node's best such link · — no access · ? not tested"),
        tag("div", note("Only in report.json:"), host_list(rest), data_nodes=fleet.places(rest)) if rest else None,
    ]


def _can_be_drawn(pair: Pair) -> bool:
    return pair["status"] in PEER_SIGNS and 0 <= pair["source"] < MOST_GPUS and 0 <= pair["target"] < MOST_GPUS


def _links(pairs: Sequence[Pair], rates: _Rates) -> tuple[_Link, ...]:
    by_kind = grouped((pair["link"], rate or 0) for pair, rate in zip(pairs, rates, strict=True))
    slow = {kind: max(some) / 2 for kind, some in by_kind.items()}
    return tuple(
        _link(
            pair["source"], pair["target"], pair["link"], pair["status"], rate is not None and rate < slow[pair["link"]]
        )
        for pair, rate in zip(pairs, rates, strict=True)
    )


@lru_cache(maxsize=4096)  # a fleet has the same few again and again
def _link(source: int, target: int, kind: str | None, status: str, slow: bool) -> _Link:
    return _Link(source, target, LINKS[kind] if kind else "unknown", status, slow)


def _health(links: Sequence[_Link]) -> tuple[bool, bool]:
    return all(link.status not in FAULTS for link in links), all(not link.slow for link in links)


def _peer_map(fleet: Fleet, links: Sequence[_Link], rates: Mapping[str, _Rates]) -> Markup:
    lowest = [min((r for r in some if r is not None), default=None) for some in zip(*rates.values(), strict=True)]
    top = max(rate or 0 for rate in lowest)
    cells = {(link.source, link.target): _peer_cell(link, rate, top) for link, rate in zip(links, lowest, strict=True)}
    gpus = sorted({gpu for ends in cells for gpu in ends})
    proven = sum(link.status == "ok" for link in links)
    tried = any(link.status not in ("not_tested", "no_access") for link in links)
    outcome = f"{proven} of {len(links)} pairs proven" if tried else "No pair was tested"
    caption = f"{outcome} · {', '.join(sorted({link.kind for link in links}))}"
    matrix = _matrix("GPU", {gpu: str(gpu) for gpu in gpus}, cells)
    heading = tag("header", host_list(rates), tag("small", caption))
    return tag("article", heading, matrix, css="card", data_nodes=fleet.places(rates))


def _peer_cell(link: _Link, rate: float | None, top: float) -> Markup:
    if link.status == "ok" and rate is not None:
        css = "slow" if link.slow else _shade(rate, top)
        return tag("td", "▾" if link.slow else None, _figure(rate), css=css, title=link.kind)
    title = f"{link.kind}: {link.status.replace('_', ' ')}"
    return tag("td", PEER_SIGNS[link.status], css="bad" if link.status in FAULTS else "blank", title=title)


def fabric(report: Report, fleet: Fleet) -> object:
    tested = report.get("fabric")
    if not tested:
        return None
    pairs = tested["pairs"]
    if not pairs:
        return note("No pair of nodes was tested.")
    failed = [pair for pair in pairs if not pair["ok"]]
    top = max(measurement(pair["gbps"]) or 0 for pair in pairs)
    median = measurement(tested["median_gbps"])
    figures = [f"{counted(len(pairs), 'transfer')} in {counted(tested['rounds'], 'round')}", f"{len(failed):,} failed"]
    figures += [] if median is None else [f"median {_figure(median)} Gb/s"]
    if from_host := sum(pair["memory"] != "gpu" for pair in pairs):
        figures.append(f"{from_host:,} from host memory, which does not test GPUDirect")
    return [
        note(" · ".join(figures) + ". ✕ marks a transfer that failed or was too slow."),
        tag("div", _node_map(fleet, pairs, top), _rail_map(fleet, pairs, top), css="cards beside"),
        _failed_transfers(fleet, failed),
    ]


def _node_map(fleet: Fleet, pairs: Sequence[Transfer], top: float) -> Markup:
    """A large fleet is drawn in blocks of neighbours, so the map has a fixed size."""
    tested = {pair[end] for pair in pairs for end in ENDS}
    names = [name for name in fleet.hosts if name in tested] + sorted(tested - fleet.hosts.keys())
    size = math.ceil(len(names) / LONGEST_SIDE)
    block = {name: place // size for place, name in enumerate(names)}
    members = grouped((index, name) for name, index in block.items())
    labels = {index: some[0] + (" …" if len(some) > 1 else "") for index, some in members.items()}
    cells = {}
    for ends, some in grouped(((block[pair["client"]], block[pair["server"]]), pair) for pair in pairs).items():
        worst = min(some, key=standing)
        cells[ends] = _transfer_cell(worst, top, f"{_end(worst, 'client')} → {_end(worst, 'server')}")
    caption = "Gb/s, row to column: the worst transfer" + (f" between blocks of {size} nodes" if size > 1 else "")
    heading = tag("header", tag("h3", "By pair"), tag("small", caption))
    return tag("article", heading, _matrix("", labels, cells, "upright"), css="card", data_nodes=fleet.places(names))


def _rail_map(fleet: Fleet, pairs: Sequence[Transfer], top: float) -> Markup:
    best = best_by_rail(pairs)
    rails = sorted({pair["rail"] for pair in pairs})
    rows = [
        tag(
            "tr",
            tag("th", name, scope="row"),
            [_transfer_cell(best[name][rail], top) if rail in best[name] else tag("td") for rail in rails],
            data_nodes=fleet.places([name]),
        )
        for name in sorted(best, key=lambda name: min(map(standing, best[name].values())))
    ]
    heading = tag("header", tag("h3", "By rail"), tag("small", "Gb/s with each port's best partner; worst node first"))
    return tag("article", heading, table(["Rail", *rails], rows, "heat"), css="card", data_nodes=fleet.places(best))


def _failed_transfers(fleet: Fleet, failed: Sequence[Transfer]) -> object:
    rows = [
        tag(
            "tr",
            [tag("td", tag("code", _end(pair, end))) for end in ENDS],
            tag("td", pair["rail"], " (retest)" if pair["retest"] else None),
            tag("td", pair["memory"]),
            tag("td", pair["error"] or _shortfall(pair)),
            data_nodes=fleet.places([pair["client"], pair["server"]]),
        )
        for pair in failed[:MOST_FAILED_TRANSFERS]
    ]
    rest = len(failed) - len(rows)
    headings = ("Failed from", "To", "Rail", "Memory", "Result")
    return [table(headings, rows), note(f"{rest:,} more failed transfers are in report.json.") if rest else None]


def _shortfall(pair: Transfer) -> str:
    gbps, floor = measurement(pair["gbps"]), measurement(pair["floor_gbps"])
    measured = "no figure" if gbps is None else f"{gbps:g} Gb/s"
    return measured if floor is None else f"{measured}; the floor is {floor:g} Gb/s"


def _end(pair: Transfer, end: End) -> str:
    return f"{pair[end]} {port_at(pair, end)}"


def _transfer_cell(pair: Transfer, top: float, title: str | None = None) -> Markup:
    gbps = measurement(pair["gbps"])
    figure = None if gbps is None else _figure(gbps)
    if pair["ok"]:
        return tag("td", figure or "✓", css=_shade(gbps or 0, top), title=title)
    return tag("td", "✕", figure, css="bad", title=title)


def _matrix(corner: str, labels: Mapping[int, str], cells: Mapping[tuple[int, int], Markup], css: str = "") -> Markup:
    head = tag("tr", tag("th", corner), [tag("th", tag("span", label), scope="col") for label in labels.values()])
    rows = [
        tag("tr", tag("th", label, scope="row"), [cells.get((row, column)) or tag("td") for column in labels])
        for row, label in labels.items()
    ]
    return tag("div", tag("table", tag("thead", head), tag("tbody", rows), css=f"heat {css}"), css="scroll")


def _shade(value: float, top: float) -> str:
    return f"h{round(value / top * SHADES) if top else 0}"


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"
