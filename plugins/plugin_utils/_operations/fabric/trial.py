"""One fabric test: its nodes, its rounds and their results. All its state is plain data."""

from __future__ import annotations

import math
import secrets
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from ..._config.settings import specification
from .blame import CLIENT, OTHER, RETEST_ROUNDS, SERVER, Rail
from .members import PREFIX
from .pairing import pairs_of_round, round_count
from .perftest import command


@dataclass
class Trial:
    nodes: dict[str, dict[str, Any]]  # as admit gives them, in the inventory's order
    options: dict[str, Any]
    gone: list[str] = field(default_factory=list)  # the nodes that have left since
    results: list[dict[str, Any]] = field(default_factory=list)  # the report's pairs
    running: list[dict[str, Any]] = field(default_factory=list)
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

    def port(self, host: str, rail: int) -> dict[str, Any]:
        return self.nodes[host]["ports"][self._places[rail]]

    def blame(self, rail: int) -> Rail:
        return Rail([result for result in self.results if result["rail"] == rail])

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

    def _pair(self, rail: int, client: str, server: str, retest: bool) -> dict[str, Any]:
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

    def orders(self, forks: int) -> dict[str, dict[str, Any]]:
        """For each node in this round and each of its ends, a batch of jobs that are named after their rails."""
        seconds, slack = self.options["seconds"], self.options["timeout"]
        jobs: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        # A server must last while Ansible makes three passes over the fleet, and a client goes through its rails.
        passes = 3 * math.ceil(len({pair[end] for pair in self.running for end in OTHER}) / forks)
        lifetime = passes * slack + len(self.rails) * (seconds + slack)
        for pair in self.running:
            rail, server = pair["rail"], self.nodes[pair[SERVER]]
            software = any(self.port(pair[end], rail)["software"] for end in OTHER)
            tcp_port = server["tcp_port"] + rail
            for end, host in ((end, pair[end]) for end in OTHER):
                job = command(self.nodes[host], self.port(host, rail), pair["memory"] == "gpu", software, seconds)
                job["argv"] += [f"--port={tcp_port}", *[server["address"]] * (end == CLIENT)]
                own = {"timeout": seconds + slack} if end == CLIENT else {"timeout": lifetime, "listens": tcp_port}
                jobs[host, end][str(rail)] = {**job, **own, "partner": pair[OTHER[end]]}
        orders: dict[str, dict[str, Any]] = defaultdict(dict)
        for (host, end), batch in jobs.items():
            orders[host][end] = {"ticket": secrets.token_hex(8), "jobs": batch, "lifetime": lifetime, "patience": slack}
        return orders

    def record(self, readings: list[tuple[dict[str, Any], float | None, str | None]]) -> None:
        """Add pairs with their Gb/s and error, and judge all again, since the median moves with each fixed round."""
        self.results += [{**pair, "gbps": gbps, "error": error} for pair, gbps, error in readings]
        self.running = []
        alike = defaultdict(list)
        for result in self.results:
            if result["gbps"] and not result["retest"]:
                alike[self._kind(result)].append(result["gbps"])
        medians = {kind: median(figures) for kind, figures in alike.items()}
        for result in self.results:
            floors, gbps = self._floors(result, medians), result["gbps"]
            missed = [name for name, floor in floors.items() if gbps is not None and gbps < floor]
            result.update(floor_gbps=max(floors.values(), default=0) or None, ok=gbps is not None and not missed)
            result["advisory"] = bool(missed) and all(map(self._is_default, missed))

    def _is_default(self, option: str) -> bool:
        return bool(self.options[option] == specification()[PREFIX + option]["default"])

    def _kind(self, result: Mapping[str, Any]) -> tuple[int, str]:
        return min(_rate(self.port(result[end], result["rail"]), result["memory"]) for end in OTHER), result["memory"]

    def _floors(self, result: Mapping[str, Any], medians: Mapping[tuple[int, str], float]) -> dict[str, float]:
        """A software device has none: its rate is nominal, and what it moves depends on the load of its CPU."""
        if any(self.port(result[end], result["rail"])["software"] for end in OTHER):
            return {}
        kind = self._kind(result)
        wholes = {"link_fraction": kind[0], "median_fraction": medians.get(kind, 0)}
        return {option: round(self.options[option] * whole, 2) for option, whole in wholes.items()}


def _rate(port: Mapping[str, Any], memory: str) -> int:
    """A link can be faster than its adapter's way to the CPU: 800 Gb/s behind PCIe 5."""
    rate = port["rate"] or 0
    return min(rate, port["pcie_gbps"] or rate) if memory == "host" or port["gpu"]["through_cpu"] else rate
