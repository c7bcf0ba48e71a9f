"""Observe a node's named environments."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Mapping

from ..._base.homes import DEFAULT, home_of, named_environments
from ..._receipts.applied import read_applied
from ..._receipts.deferred import read_waiting
from ..._receipts.environments import earlier_name
from ..._receipts.proofs import read_proofs
from ..._receipts.receipts import read_receipts
from ..._receipts.released import python_of
from ..._receipts.stored import all_receipts
from .target import TargetRequest, observe_target

if TYPE_CHECKING:
    from ..._facts.records import Facts
    from ..._observation.records import EnvironmentObservation, Home


def observe_homes(prefix: str) -> dict[str, Home]:
    homes = {name: home_of(prefix, name) for name in (DEFAULT, *named_environments(prefix))}
    return {
        name: {"python": python_of(home), "components": list(all_receipts(home)), "applied": read_applied(home)}
        for name, home in homes.items()
    }


def observe_environments(
    prefix: str, timeout: int, requests: Mapping[str, TargetRequest], taken: list[str], machine: Facts
) -> dict[str, EnvironmentObservation]:
    """taken has all names that the settings know, also those that this run leaves out."""
    return {name: _observe(prefix, timeout, name, request, taken, machine) for name, request in requests.items()}


def _observe(
    prefix: str, timeout: int, name: str, request: TargetRequest, taken: list[str], machine: Facts
) -> EnvironmentObservation:
    home = home_of(prefix, name)
    seen = observe_target(prefix, timeout, request, home, machine)
    python, trusted = seen["facts"]["python"], not seen["prefix_untrusted"]
    source = earlier_name(prefix, python["executable"], taken) if python and trusted else None
    if source:
        seen["receipts"] = {**read_receipts(home_of(prefix, source)), **seen["receipts"]}
    return {
        **seen,
        "identity": os.path.realpath(python["site_packages"]) if python else None,
        "moves_from": source,
        "applied": read_applied(home) if trusted else None,
        "proofs": read_proofs(home),
        "waiting": read_waiting(home),
    }
