"""One fabric test: its nodes, its rounds and their results. All its state is plain data."""

from __future__ import annotations

import math
import secrets
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

from ...._config.settings import specification
from ...._model.proof import RDMA
from ...._model.report import End, Memory, PlannedTransfer, Transfer
from ..blame import CLIENT, OTHER, RETEST_ROUNDS, SERVER, Blame
from ..leaving import LeftOut
from ..pairing import pairs_of_round, round_count
from ..records import Assigned, Assignment, PairedJob
from .members import PREFIX
from .perftest import Reading, command, reading
from .records import Floor, Member, Options, RailPort


@dataclass
class Trial:
    nodes: dict[str, Member]  # in the inventory's order
    options: Options
    gone: list[str] = field(default_factory=list)  # the nodes that have left since
    results: list[Transfer] = field(default_factory=list)  # the report's pairs
    running: list[PlannedTransfer] = field(default_factory=list)
    turn: int = 0
    rounds: int = 0  # the turns that had a pair

    def __post_init__(self) -> None:
        self._places = sorted({place for node in self.nodes.values() for place in node["ports"]})

    @property
    def rails(self) -> range:
        return range(len(self._places))

    @property
    def most_rounds(self) -> int:
        return self._fixed_rounds + RETEST_ROUNDS if len(self.nodes) > 1 else 0

    @property
    def _fixed_rounds(self) -> int:
        return round_count(len(self.nodes), self.options["pairs"] == "all")

    def hosts_on(self, rail: int) -> list[str]:
        return [name for name, node in self.nodes.items() if self._places[rail] in node["ports"]]

    def port(self, host: str, rail: int) -> RailPort:
        return self.nodes[host]["ports"][self._places[rail]]

    def blame(self, rail: int) -> Blame[Transfer]:
        return Blame([result for result in self.results if result["rail"] == rail])

    def next_round(self) -> None:
        """`running` stays empty at the end."""
        while not self.running and self.turn < self.most_rounds:
            self.pair_up()

    def pair_up(self) -> None:
        """Fill `running` with the next round's pairs."""
        retest, gone = self.turn >= self._fixed_rounds, set(self.gone)
        self.running = []
        for rail in self.rails:
            hosts = self.hosts_on(rail)
            if retest:
                # A partner without GPU memory would clear a port whose fault is on the way to its GPU.
                hosts.sort(key=lambda host: not self.port(host, rail)["gpu"])
                pairs = self.blame(rail).retests([host for host in hosts if host not in gone])
            else:
                pairs = pairs_of_round(hosts, self.turn, self.options["pairs"] == "all")
            self.running += [self._pair(rail, *pair, retest) for pair in pairs if gone.isdisjoint(pair)]
        self.turn += 1
        self.rounds += bool(self.running)

    def _pair(self, rail: int, client: str, server: str, retest: bool) -> PlannedTransfer:
        ours, theirs = self.port(client, rail), self.port(server, rail)
        return {
            "round": self.rounds + 1,
            "rail": rail,
            "client": client,
            "client_port": ours["name"],
            "server": server,
            "server_port": theirs["name"],
            "memory": "gpu" if ours["gpu"] and theirs["gpu"] else "host",
            "retest": retest,
        }

    def assignments(self, forks: int) -> dict[str, dict[End, Assignment]]:
        """For each node in this round, and each of its ends."""
        seconds, slack = self.options["seconds"], self.options["timeout"]
        jobs: dict[tuple[str, End], dict[str, PairedJob]] = defaultdict(dict)
        # A server must last while Ansible makes three passes over the fleet, and a client goes through its rails.
        passes = 3 * math.ceil(len({pair[end] for pair in self.running for end in OTHER}) / forks)
        lifetime = passes * slack + len(self.rails) * (seconds + slack)
        for pair in self.running:
            rail, server = pair["rail"], self.nodes[pair[SERVER]]
            software = any(self.port(pair[end], rail)["software"] for end in OTHER)
            tcp_port = server["tcp_port"] + rail
            for end, other in OTHER.items():
                host, port = pair[end], self.port(pair[end], rail)
                run = command(self.nodes[host], port, pair["memory"] == "gpu", software, seconds)
                job = jobs[host, end][str(rail)] = PairedJob(
                    argv=[*run["argv"], f"--port={tcp_port}", *[server["address"]] * (end == CLIENT)],
                    env=run["env"],
                    near=port["device"],
                    timeout=seconds + slack if end == CLIENT else lifetime,
                    partner=pair[other],
                )
                if end == SERVER:
                    job["listens"] = tcp_port
        assigned: dict[str, dict[End, Assignment]] = defaultdict(dict)
        for (host, end), own in jobs.items():
            assigned[host][end] = Assignment(
                test=RDMA, ticket=secrets.token_hex(8), jobs=own, lifetime=lifetime, start_timeout=slack
            )
        return assigned

    def take_in(self, assigned: Assigned) -> dict[str, LeftOut]:
        """Returns the nodes that leave for it, of which this test has none."""
        self.record([(pair, *found) for pair in self.running if (found := _reading(pair, assigned))])
        return {}

    def record(self, readings: list[tuple[PlannedTransfer, float | None, str | None]]) -> None:
        """Add pairs with their Gb/s and error, and judge all again, since the median moves with each fixed round."""
        for pair, gbps, error in readings:
            self.results.append(
                {**pair, "gbps": gbps, "error": error, "floor_gbps": None, "ok": False, "advisory": False}
            )
        self.running = []
        alike = defaultdict(list)
        for result in self.results:
            if result["gbps"] and not result["retest"]:
                alike[self._kind(result)].append(result["gbps"])
        medians = {kind: median(figures) for kind, figures in alike.items()}
        for result in self.results:
            floors, gbps = self._floors(result, medians), result["gbps"]
            missed = [name for name, floor in floors.items() if gbps is not None and gbps < floor]
            result["floor_gbps"] = max(floors.values(), default=0) or None
            result["ok"] = gbps is not None and not missed
            result["advisory"] = bool(missed) and all(map(self._is_default, missed))

    def _is_default(self, option: Floor) -> bool:
        return bool(self.options[option] == specification()[PREFIX + option]["default"])

    def _kind(self, result: Transfer) -> tuple[int, Memory]:
        return min(_rate(self.port(result[end], result["rail"]), result["memory"]) for end in OTHER), result["memory"]

    def _floors(self, result: Transfer, medians: Mapping[tuple[int, Memory], float]) -> dict[Floor, float]:
        """A software device has none: its rate is nominal, and what it moves depends on the load of its CPU."""
        if any(self.port(result[end], result["rail"])["software"] for end in OTHER):
            return {}
        kind = self._kind(result)
        wholes: dict[Floor, float] = {"link_fraction": kind[0], "median_fraction": medians.get(kind, 0)}
        return {option: round(self.options[option] * whole, 2) for option, whole in wholes.items()}


def _reading(pair: PlannedTransfer, assigned: Assigned) -> Reading | None:
    """None if a node left during the round, which says nothing of its partner."""
    rail, client, server = str(pair["rail"]), assigned(pair[CLIENT])[CLIENT], assigned(pair[SERVER])[SERVER]
    if "results" not in server:
        return None
    if rail not in server["ready"]:
        return reading(None, server["results"][rail])
    return reading(client["results"][rail], server["results"][rail]) if "results" in client else None


def _rate(port: RailPort, memory: Memory) -> int:
    """A link can be faster than its adapter's way to the CPU: 800 Gb/s behind PCIe 5."""
    rate = port["rate"] or 0
    direct = memory == "gpu" and port["gpu"] and not port["gpu"]["through_cpu"]
    return rate if direct else min(rate, port["pcie_gbps"] or rate)
