"""One test among like nodes: each alone, then pairs, then suspects with partners that passed, then all together.

All its state is plain data.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ...._model.proof import RankTest
from ...._model.report import End
from ..blame import CLIENT, Blame, Meeting
from ..leaving import LeftOut
from ..pairing import pairs_of_round
from ..records import Assigned, Assignment
from ..tests import Options
from . import answers, bisection, launch
from .records import Group, Member, Reading, Result, Stage
from .speed import Speeds

# A partner that fails only now and then can speak against a healthy node. Three such in a row are too rare to matter.
WITNESSES = 3
# A large fleet needs no more than WITNESSES. A small one with several bad nodes first has to find partners that work.
MOST_RETESTS = 6
MOST_WHOLE_ATTEMPTS = 3  # one is void if a node leaves during it
STAGES: tuple[Stage, ...] = ("alone", "pair", "retest", "whole", "bisect")


class PairResult(Meeting):
    result: Result


@dataclass
class RankTrial:
    nodes: dict[str, Member]  # in the inventory's order
    options: Options
    gone: list[str] = field(default_factory=list)  # the nodes that have left since
    results: list[Result] = field(default_factory=list)
    running: list[Group] = field(default_factory=list)
    rounds: int = 0
    stage: int = 0  # its place in STAGES
    turn: int = 0  # within the stage
    search: bisection.Search | None = None

    @property
    def test(self) -> RankTest:
        return next(iter(self.nodes.values()))["test"]

    def speeds(self) -> Speeds:
        return Speeds(self.nodes, self.options, self.results)

    def blame(self) -> Blame[PairResult]:
        speeds, meetings = self.speeds(), []
        for result in (result for result in self.results if result["stage"] in ("pair", "retest")):
            ok, retest = not (has_error(result) or speeds.shortfalls(result)), result["round"] > 2
            for client, server in (result["hosts"], result["hosts"][::-1]):
                meetings.append(PairResult(client=client, server=server, ok=ok, retest=retest, result=result))
        return Blame(meetings)

    def candidates(self) -> list[str]:
        """Those that work alone, and can meet others."""
        if self.test.get("most_nodes") == 1:
            return []
        gone = set(self.gone)
        working = (
            result["hosts"][0] for result in self.results if result["stage"] == "alone" and not has_error(result)
        )
        return [host for host in working if host not in gone and self.nodes[host]["address"]]

    def next_round(self) -> None:
        """`running` stays empty at the end."""
        stages: Mapping[Stage, Callable[[], list[list[str]]]] = {
            "alone": self._alone,
            "pair": self._pairs,
            "retest": self._retests,
            "whole": self._whole,
            "bisect": self._bisect,
        }
        while not self.running and self.stage < len(STAGES):
            stage = STAGES[self.stage]
            self.running = [Group(hosts=hosts, stage=stage, round=self.rounds + 1) for hosts in stages[stage]()]
            self.stage, self.turn = (self.stage, self.turn + 1) if self.running else (self.stage + 1, 0)
            self.rounds += bool(self.running)

    def _alone(self) -> list[list[str]]:
        return [] if self.turn else [[host] for host in self.nodes]

    def _pairs(self) -> list[list[str]]:
        """Of three nodes, only all three pairs can show that one is slow."""
        hosts = self.candidates()
        return (
            [list(pair) for pair in pairs_of_round(hosts, self.turn, False)] if not self.turn or len(hosts) == 3 else []
        )

    def _retests(self) -> list[list[str]]:
        if self.turn >= MOST_RETESTS:
            return []
        failures = Counter(host for result in self.results if has_error(result) for host in result["hosts"])
        hosts = sorted(self.candidates(), key=failures.__getitem__)
        return [list(pair) for pair in self.blame().retests(hosts, WITNESSES, paths=self.turn < WITNESSES)]

    def cleared(self) -> list[str]:
        blame = self.blame()
        paths = (meeting["result"] for meeting, suspects in blame.unexplained() if not suspects)
        doubted = {host for result in paths if self.was_repeated(result) for host in result["hosts"]}
        return [host for host in self.candidates() if (host, CLIENT) in blame.cleared and host not in doubted]

    def was_repeated(self, result: Result) -> bool:
        return sum(set(other["hosts"]) == set(result["hosts"]) for other in self.results) > 1

    def _whole(self) -> list[list[str]]:
        if self.turn >= MOST_WHOLE_ATTEMPTS or any(result["stage"] == "whole" for result in self.results):
            return []
        hosts = self.cleared()
        return [hosts] if 2 < len(hosts) <= self.test.get("most_nodes", len(hosts)) else []

    def _bisect(self) -> list[list[str]]:
        if not self.turn:
            whole = next((result for result in self.results if result["stage"] == "whole"), None)
            self.search = bisection.start(whole["hosts"]) if whole and has_error(whole) else None
        elif self.search:
            failed = [
                result["hosts"] for result in self.results if result["round"] == self.rounds and has_error(result)
            ]
            if not (search := bisection.advanced(self.search, failed)):
                return []
            self.search = search
        groups = bisection.groups_of(self.search, self.cleared()) if self.search else []
        return groups if set(self.gone).isdisjoint(host for group in groups for host in group) else []

    def assignments(self, forks: int) -> dict[str, dict[End, Assignment]]:
        passes = math.ceil(sum(len(group["hosts"]) for group in self.running) / forks)
        return {
            host: {CLIENT: assignment}
            for group in self.running
            for host, assignment in launch.assignments(
                {host: self.nodes[host] for host in group["hosts"]}, self.options, passes
            ).items()
        }

    def take_in(self, assigned: Assigned) -> dict[str, LeftOut]:
        """Returns the nodes that Slurm did not grant. A group that a node has left says nothing of the others."""
        leaving: dict[str, LeftOut] = {}
        slurm, found = self.options["launcher"] == "slurm", []
        for group in self.running:
            hosts = group["hosts"]
            launched = [assigned(host)[CLIENT].get("results") for host in (hosts[:1] if slurm else hosts)]
            jobs = [results[launch.JOB] for results in launched if results]
            if len(jobs) < len(launched):
                continue
            printed = [answers.pieces(job) for job in jobs]
            if slurm and not printed[0] and (reason := answers.why_no_allocation(jobs[0])):
                leaving.update(dict.fromkeys(hosts, reason))
                continue
            sources = [0 if slurm else place for place in range(len(hosts))]
            readings = {
                host: answers.reading(printed[source].get(place), jobs[source], self.nodes[host])
                for place, (host, source) in enumerate(zip(hosts, sources, strict=True))
            }
            found.append((group, readings))
        self.record(found)
        return leaving

    def record(self, found: list[tuple[Group, dict[str, Reading]]]) -> None:
        self.results += [{**group, "readings": readings} for group, readings in found]
        self.running = []


def has_error(result: Result) -> bool:
    return any(reading["error"] for reading in result["readings"].values())
