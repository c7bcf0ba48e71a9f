"""What the outputs share in reading a report."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from ..._model.report import Report, Transfer

_Value = TypeVar("_Value")
_Key = TypeVar("_Key")


def visible(value: object) -> str:
    """Text in which control characters, direction marks and lone surrogates are spelled out."""
    text = str(value).replace("\r\n", "\n")
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def measurement(value: float | None) -> float | None:
    """None for a number that no rate can be."""
    return value if value is not None and 0 <= value < 1e15 else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def natural(name: str) -> str:
    """A key that sorts gpu2 before gpu10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name)


def grouped(items: Iterable[tuple[_Key, _Value]]) -> dict[_Key, list[_Value]]:
    groups = defaultdict(list)
    for key, value in items:
        groups[key].append(value)
    return dict(groups)


def caveats(report: Report) -> list[str]:
    """Why the report does not speak for a whole fleet and a whole run."""
    notes = []
    if report["mode"] == "early":
        notes.append("The run is still going, or was stopped. This report was written after the plan.")
    if report["mode"] == "refused":
        notes.append("The run was refused, and its output says why. The last finished report is previous.json.")
    scope = report.get("scope")
    if scope and not scope["whole"]:
        expected = f" of {total:,}" if (total := scope.get("expected")) else ""
        notes.append(f"This report covers only part of the fleet: {counted(scope['nodes'], 'node')}{expected}.")
    return notes


def standing(pair: Transfer) -> tuple[bool, float]:
    """Orders the fabric test's transfers from worst to best."""
    gbps = measurement(pair["gbps"])
    return pair["ok"], -math.inf if gbps is None else gbps


def best_by_rail(pairs: Iterable[Transfer]) -> dict[str, dict[int, Transfer]]:
    """Each node's best transfer on each rail. The worst would blame the partners of a bad port too."""
    best: dict[str, dict[int, Transfer]] = defaultdict(dict)
    for pair in pairs:
        for name in (pair["client"], pair["server"]):
            best[name][pair["rail"]] = max(best[name].get(pair["rail"], pair), pair, key=standing)
    return dict(best)
