"""What a run has noted of one node so far."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict, final

from ...module_utils._base.finding import Failure, FindingRecord
from ...module_utils._base.homes import DEFAULT
from ...module_utils._observation.records import Observation, Probes
from .._config.settings import Settings
from .forecast import Forecast
from .instructions import Instructions, no_instructions
from .node import Builder
from .proof import Tested


class _Recalled(TypedDict, total=False):
    held_to_receipts: list[str]


@final
class Inspection(_Recalled):
    """All that the planner knows of a node."""

    settings: Settings
    observation: Observation
    builder: Builder | None


@dataclass
class History:
    instructions: Instructions = field(default_factory=no_instructions)
    failures: dict[str, FindingRecord] = field(default_factory=dict)  # by component, or by `reboot` or `rollout`
    applied: Sequence[str] = ()  # components of instructions that later ones have replaced
    probes: Probes | Failure | None = None
    tested: Tested | None = None
    fail_on: Sequence[str] = ()
    forecast: Forecast | None = None  # in a dry run
    environment: str | None = None  # its name, if this is not the node itself


def key_of_environment(host: str, environment: str | None) -> str:
    """Under which it is planned, and its records are kept."""
    return host if environment in (None, DEFAULT) else f"{host}/{environment}"


def host_of(key: str, environment: str | None) -> str:
    return key.rpartition("/")[0] if environment else key
