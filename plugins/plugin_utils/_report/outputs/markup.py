"""HTML in which everything is text unless `tag` made it, and the parts that the page's sections share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby

from ..._config.hostlist import compress
from ..._model.report import Report
from .reading import counted, natural, visible

LONGEST_HOST_LIST = 80


class Markup(str):
    """Needs no escaping."""


def tag(element: str, *children: object, **attributes: object) -> Markup:
    """A child may be a list, or None. `css` is the class, and data_x is data-x."""
    opening = element + "".join(
        f' {"class" if key == "css" else key.replace("_", "-")}="{escape(visible(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{opening}>" if element in ("meta", "input") else f"<{opening}>{_content(children)}</{element}>")


def _content(child: object) -> str:
    if isinstance(child, list | tuple):
        return "".join(map(_content, child))
    if child is None:
        return ""
    return child if isinstance(child, Markup) else escape(visible(child), quote=False)


def note(text: str) -> Markup:
    return tag("p", text, css="note")


def table(headings: Sequence[object], rows: Sequence[Markup], css: str = "rows") -> Markup | None:
    """page.js shows the first `data-most` rows that pass the filter, and offers the rest."""
    if not rows:
        return None
    head = tag("thead", tag("tr", [tag("th", heading, scope="col") for heading in headings]))
    return tag("div", tag("table", head, tag("tbody", rows, data_most=12), css=css), css="scroll", data_holder="")


class Fleet:
    """The nodes in the page's order. An element's `data-nodes` names their places, for the filter."""

    def __init__(self, report: Report) -> None:
        self.hosts = {name: report["hosts"][name] for name in sorted(report["hosts"], key=natural)}
        self._places = {name: place for place, name in enumerate(self.hosts)}

    def places(self, names: Iterable[str]) -> str:
        """Such as 0-5,9-9. A node that has left the fleet has none."""
        places = sorted({self._places[name] for name in names if name in self._places})
        runs = (
            [place for rank, place in run] for offset, run in groupby(enumerate(places), lambda item: item[1] - item[0])
        )
        return ",".join(f"{run[0]}-{run[-1]}" for run in runs)

    def row(self, names: Sequence[str], *cells: object) -> Markup:
        return tag("tr", [tag("td", cell) for cell in (*cells, host_list(names))], data_nodes=self.places(names))


def host_list(names: Iterable[str]) -> Markup:
    distinct = set(names)
    text = compress(distinct)
    count = tag("small", counted(len(distinct), "node")) if len(distinct) > 1 else None
    if len(text) <= LONGEST_HOST_LIST:
        return tag("div", tag("code", text), " ", count, css="hosts")
    start = tag("code", text[: LONGEST_HOST_LIST // 2], "…")
    return tag("details", tag("summary", start, " ", count), tag("code", text), css="hosts")
