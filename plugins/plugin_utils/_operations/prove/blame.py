"""Whom the results of pairs blame, and which retests would tell more.

A node has two ends, one that writes (CLIENT) and one that is written to (SERVER), and either can fail alone.
A pair that passes clears both of its ends. A collective counts as a result in each direction.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Final, Generic, TypedDict, TypeVar

from ..._model.report import End

RETEST_ROUNDS = 4
CLIENT: Final = "client"
SERVER: Final = "server"
OTHER: dict[End, End] = {CLIENT: SERVER, SERVER: CLIENT}
_CANDIDATES = 8  # of the free partners, how many a suspect considers; it keeps a round's planning linear


class Meeting(TypedDict):
    client: str
    server: str
    ok: bool
    retest: bool


_Result = TypeVar("_Result", bound=Meeting)


class Blame(Generic[_Result]):
    def __init__(self, results: Sequence[_Result]) -> None:
        self._latest = {(result[CLIENT], result[SERVER]): result for result in results}
        self._retested = {(result[CLIENT], result[SERVER]) for result in results if result["retest"]}
        self._passed_with: dict[str, list[str]] = defaultdict(list)
        self.cleared = {(result[end], end) for result in results if result["ok"] for end in OTHER}
        for result in results:
            for end in OTHER if result["ok"] else ():
                self._passed_with[result[end]].append(result[OTHER[end]])
        self._failures = [result for result in self._latest.values() if not result["ok"]]
        self.guilty = self._convict()

    def _convict(self) -> dict[str, list[_Result]]:
        """It takes failures with two partners that work, one of them in a retest."""
        charges: dict[str, list[tuple[str, _Result]]] = defaultdict(list)
        for result in self._failures:
            for end, other in OTHER.items():
                if (result[end], end) not in self.cleared and (result[other], other) in self.cleared:
                    charges[result[end]].append((result[other], result))
        return {
            host: [result for _witness, result in against]
            for host, against in charges.items()
            if len({witness for witness, _result in against}) > 1
            and any(result["retest"] for _witness, result in against)
        }

    def unexplained(self) -> Iterator[tuple[_Result, list[str]]]:
        """Each failure that no guilty port explains, with its ends that are not cleared."""
        for result in self._failures:
            if not any(result[end] in self.guilty for end in OTHER):
                yield result, [result[end] for end in OTHER if (result[end], end) not in self.cleared]

    def retests(self, hosts: Sequence[str], witnesses: int = 2, paths: bool = True) -> list[tuple[str, str]]:
        """Disjoint pairs among hosts. Of equal partners, the earlier one is taken.

        A node is retested until that many partners speak against it. With paths, so are pairs whose ends both work.
        """
        settled = {host for host, against in self.guilty.items() if len(_hosts_in(against)) > witnesses}
        free = dict.fromkeys(sorted((h for h in hosts if h not in settled), key=lambda h: h not in self._passed_with))
        pairs = []

        def take(pair: tuple[str, str]) -> None:
            if pair not in self._retested and all(host in free for host in pair):
                pairs.append(pair)
                del free[pair[0]], free[pair[1]]

        # Those that have passed somewhere come first: once cleared, they are the witnesses against the others.
        for host in list(free):
            for end in OTHER:
                if host in free and (host, end) not in self.cleared and (pair := self._best_pair(host, end, free)):
                    take(pair)
        for result, suspects in self.unexplained():
            if paths and not suspects:  # the path between them, or a passing fault
                take((result[CLIENT], result[SERVER]))
        return pairs

    def _best_pair(self, host: str, end: End, free: Mapping[str, None]) -> tuple[str, str] | None:
        """Best is a partner that the host has passed with, because the path to it is known to work."""
        passed_with = [partner for partner in self._passed_with.get(host, ()) if partner in free]
        ranked = []
        for place, partner in enumerate([*passed_with, *islice(free, _CANDIDATES)]):
            pair = (host, partner) if end == CLIENT else (partner, host)
            if partner != host and pair not in self._retested:
                tried = pair in self._latest
                unproven = partner not in self._passed_with
                met = pair[::-1] in self._latest and partner not in passed_with
                ranked.append(((unproven, tried, met, place), pair))
        return min(ranked)[1] if ranked else None


def _hosts_in(results: Sequence[Meeting]) -> set[str]:
    return {result[end] for result in results for end in OTHER}
