"""Whether the node's adapters can carry the chosen DeepEP between nodes. It is built anyway, for use inside one."""

from __future__ import annotations

from ....module_utils._base.finding import Finding
from ....module_utils._checks.host_view import adapters_of
from ....module_utils._components.deepep.checks import without_mlx5
from ....module_utils._operations.catalogue import CATALOGUE
from ..._config.pins import pins
from ..._model.node import Target
from .choice import Choice

_IBGDA_ONLY = ("v1", "hybrid-ep")


def adapter_warning(target: Target, choice: Choice) -> Finding | None:
    ports, python = adapters_of(target.facts), target.facts["python"]
    drivers = "\n".join(without_mlx5(ports))
    if not drivers or not target.uses("deepep"):
        return None
    if choice.preset["name"] in _IBGDA_ONLY:
        # Once a V1 is installed, the check of that name says this.
        installed = python and python["deepep"] and python["deepep"]["generation"] == 1
        return None if installed else CATALOGUE["ibgda_needs_mlx5"].finding(drivers)
    # Any other source may be AWS's fork.
    stock = choice.source.location["type"] == "wheel" or choice.source.location.get("url") == pins("deepep")["repo"]
    if stock and any(port["driver"] == "efa" for port in ports):
        return CATALOGUE["deepep_not_for_efa"].finding(drivers)
    return None
