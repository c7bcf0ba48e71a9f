"""One node, as the checks see it."""

from __future__ import annotations

from typing import Mapping, NamedTuple, TypedDict

from .._facts.rails import data_ports
from .._facts.records import Facts, Port
from .._observation.records import Observation, Probes


class Criteria(TypedDict):
    """What the controller's settings and plan ask of the node."""

    require_gpu: bool
    expect_gpus: int | None
    expect_active_ports: int | None
    expect_rate_gbps: float | None
    deferred_days: float
    waivers: dict[str, str]  # the reason, by finding
    states: dict[str, str]  # of the components, as in the report


class Subject(NamedTuple):
    observation: Observation
    probes: Probes | None  # None if the node was not probed
    criteria: Criteria
    now: float  # seconds since the epoch

    @property
    def facts(self) -> Facts:
        return self.observation["facts"]

    @property
    def component_probes(self) -> Mapping[str, object]:
        return self.probes.get("components", {}) if self.probes else {}

    @property
    def data_ports(self) -> list[Port]:
        return data_ports(self.facts)

    @property
    def active_ports(self) -> list[Port]:
        return [port for port in self.data_ports if port["active"]]
