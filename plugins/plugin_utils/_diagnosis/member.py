"""One node of the fleet, as the controller's checks see it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ...module_utils._checks.subject import Subject
from ...module_utils._facts.records import Facts
from ...module_utils._observation.records import Observation, Probes
from ...module_utils._operations.diagnose import NodeCriteria
from .._components.criteria import node_criteria
from .._config.settings import ENVIRONMENT, Settings
from .._model.report import ComponentEntry
from .profile import environment_profile, profile


@dataclass(frozen=True)
class Member:
    name: str
    settings: Settings
    observation: Observation
    probes: Probes | None
    components: Mapping[str, ComponentEntry]
    now: float  # seconds since the epoch
    of_node: Mapping[str, ComponentEntry] | None = None  # for a named environment: its node's components

    @property
    def facts(self) -> Facts:
        return self.observation["facts"]

    @cached_property
    def criteria(self) -> NodeCriteria:
        return node_criteria(
            self.settings, {name: entry["state"] for name, entry in {**(self.of_node or {}), **self.components}.items()}
        )

    @cached_property
    def profile(self) -> dict[str, str]:
        if self.of_node is not None:
            return environment_profile(self.facts, self.components, self.settings[ENVIRONMENT])
        return profile(self.facts, self.components)

    @cached_property
    def subject(self) -> Subject:
        return Subject(self.observation, self.probes, self.criteria, self.now)
