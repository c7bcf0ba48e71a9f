"""Whether a group is slow: beside like nodes, and beside what its links carry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...._config.settings import specification
from ..tests import PREFIX, Options
from .records import Member, Result

ALL_TO_ALL = "all_to_all_busbw_gb_per_s"
_WORDS = {"tflops": ("the matrix product", "TFLOP/s"), ALL_TO_ALL: ("the all-to-all", "GB/s")}
_WORDS["all_reduce_busbw_gb_per_s"] = ("the all-reduce", "GB/s")


class Shortfall(NamedTuple):
    text: str
    advisory: bool  # the floor is a default, and so a guess


class Speeds:
    def __init__(self, members: Mapping[str, Member], options: Options, results: Sequence[Result]) -> None:
        self._members, self._options = members, options
        best: dict[tuple[int, float, str], dict[tuple[str, str], float]] = defaultdict(dict)
        for result in filter(self._is_compared, results):
            for host, part, metric, value in _figures(result):
                own = best[(*self._likeness(result), metric)]
                own[host, part] = max(value, own.get((host, part), 0))
        # A slow node slows its partner too, so in a small fleet the median may be a slow one.
        self._usual = {kind: sorted(own.values())[len(own) * 3 // 4] for kind, own in best.items()}

    def shortfalls(self, result: Result) -> list[Shortfall]:
        if not self._is_compared(result):
            return []
        found = []
        for host, part, metric, value in _figures(result):
            what, unit = _WORDS[metric]
            text = f"{part}{': ' if part else ''}{what} reached {value:g} {unit}"
            clues = "".join(f"; {clue}" for clue in result["readings"][host]["clues"].get(part, ())) if part else ""
            usual = self._usual[(*self._likeness(result), metric)]
            if value < self._options["like_fraction"] * usual:
                like = "GPUs" if part else "nodes"
                found.append(
                    Shortfall(f"{text}, and like {like} reach {usual:g}{clues}", self._is_default("like_fraction"))
                )
            if metric == ALL_TO_ALL and value < self._options["link_fraction"] * (ceiling := self._ceiling(result)):
                found.append(Shortfall(f"{text}, and the rails carry {ceiling:.3g}", self._is_default("link_fraction")))
        # All nodes of a group measure the same collective.
        return found if len(result["hosts"]) == 1 else sorted(found, key=lambda one: one.advisory)[:1]

    def _is_compared(self, result: Result) -> bool:
        compared = self._members[result["hosts"][0]]["test"].get("compared", ())
        stage = "pair" if result["stage"] == "retest" else result["stage"]
        return stage in compared and not any(reading["error"] for reading in result["readings"].values())

    def _likeness(self, result: Result) -> tuple[int, float]:
        """Pairs are alike only if their links are."""
        rate = min(self._members[host]["network"]["gb_per_s"] for host in result["hosts"])
        return len(result["hosts"]), rate if len(result["hosts"]) > 1 else 0

    def _ceiling(self, result: Result) -> float:
        """Of a pair's all-to-all bus bandwidth: a rank sends half of its data over its share of the rails."""
        test = self._members[result["hosts"][0]]["test"]
        used = (way for reading in result["readings"].values() for way in reading["transport"])
        if not test.get("uses_rails") or any(way.startswith("NET/Socket") for way in used):
            return 0  # sockets are a finding of their own
        ranks = test["ranks"]
        return (
            self._likeness(result)[1]
            / max(ranks, self._members[result["hosts"][0]]["gpu_count"])
            * (2 * ranks - 1)
            / ranks
        )

    def _is_default(self, option: str) -> bool:
        return bool(dict(self._options)[option] == specification()[PREFIX + option]["default"])


def _figures(result: Result) -> Iterator[tuple[str, str, str, float]]:
    for host, reading in result["readings"].items():
        for part, figures in reading["figures"].items():
            yield from ((host, part, metric, value) for metric, value in figures.items() if metric in _WORDS)
