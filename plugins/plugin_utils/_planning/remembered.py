"""What a node remembers of its settings, and how a run that only looks goes by that.

What a node says is data. So it keeps the values of only those settings that name no file, address or command for the
controller. Of the others it keeps the names, and where one is not given again, the component is held to its receipt.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from ...module_utils._observation.records import Applied, Observation
from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENTS, Settings, defaults_of, words
from .._model.component import Component
from .._model.history import Inspection
from .._model.node import Scope, Target
from .._model.plan import Decision
from .._model.step import Step
from .targets import is_managed

_PLACE = ("python", "container", "container_engine", "cuda_home", "rocm_home", "archs", "gcc")
_OF_ENVIRONMENT = tuple(f"gpufabric_{name}" for name in _PLACE)
_OF_RUN = ("gpufabric_components", "gpufabric_skip", "gpufabric_manage_system", "gpufabric_require_gpu", ENVIRONMENTS)


@cache
def _kept_by_value() -> frozenset[str]:
    return frozenset([*_OF_ENVIRONMENT, *_OF_RUN, *(name for one in COMPONENTS.values() for name in one.remembered)])


def to_remember(inspection: Inspection, settled: Collection[str]) -> Applied | None:
    """settled has the components that are now as the settings ask. None if the node knows all that."""
    settings, before = inspection["settings"], inspection["observation"].get("applied")
    if not (settled or settings[ENVIRONMENTS]) or not is_managed(inspection):
        return None
    values, given = (dict(before["values"]), dict(before["given"])) if before else ({}, {})
    components = [COMPONENTS[name] for name in settled]
    renewed = [*_OF_RUN, *(name for one in components for name in one.remembered)]
    renewed += _OF_ENVIRONMENT if settings[ENVIRONMENTS] or any(one.joins_environment for one in components) else ()
    changed = _not_default(settings, "gpufabric", *settled)
    values = {name: value for name, value in values.items() if name not in renewed}
    values.update({name: settings[name] for name in _kept_by_value() & changed})
    given.update({one.name: sorted(_not_default(settings, one.name) & _sources(one)) for one in components})
    applied = Applied(values=values, given={name: names for name, names in given.items() if names})
    return None if applied == before else applied


def _sources(component: Component) -> set[str]:
    return set(defaults_of(component.name)) - set(component.remembered) if component.names_sources else set()


def _not_default(settings: Settings, *roles: str) -> set[str]:
    return {name for role in roles for name, default in defaults_of(role).items() if settings[name] != default}


def recalled(given: Settings, observation: Observation, environment: str | None = None) -> Settings:
    """The settings that were not given, as the node remembers them of itself or of that environment."""
    home = observation.get("homes", {}).get(environment or "")
    applied = home["applied"] if home else observation.get("applied")
    values = {name: value for name, value in applied["values"].items() if name in _kept_by_value()} if applied else {}
    if "gpufabric_components" in values:  # the last run need not have named all that the node has
        held = [name for name in (home["components"] if home else observation["receipts"]) if name in COMPONENTS]
        values["gpufabric_components"] = [*words(values["gpufabric_components"]), *held]
    if given.keys() & {*_OF_ENVIRONMENT[:2], ENVIRONMENTS}:  # it may be another environment
        values = {name: value for name, value in values.items() if name not in (*_OF_ENVIRONMENT[:3], ENVIRONMENTS)}
    if isinstance(
        names := values.get(ENVIRONMENTS), dict
    ):  # only their names, and only of those that the node still has
        values[ENVIRONMENTS] = dict.fromkeys(name for name in names if name in observation.get("homes", ()))
    return {name: value for name, value in values.items() if name not in given}


def held_to_receipts(given: Settings, observation: Observation) -> list[str]:
    applied = observation.get("applied")
    return [name for name, names in applied["given"].items() if set(names) - set(given)] if applied else []


def as_applied(component: Component, target: Target) -> Decision | None:
    """None if the component can be planned from the settings."""
    held = target.node.held_to_receipts
    if not component.names_sources or not held & {component.name, *component.needs(target)}:
        return None
    held.add(component.name)
    receipt = target.receipts.get(component.name)
    if receipt is None:
        held.discard(component.name)
        if not held & set(component.needs(target)):
            return None
        wanted = component.name in target.node.named
        return Decision(target, "pending" if wanted else "left_out", "not installed")
    untested = f"whether {component.name} is what its settings ask for: they were not given, so its receipt was checked"
    step = Step(receipt["version"] or "", {}, {}, not_tested=[untested])
    torch = target.python["torch"] if target.python and component.scope is Scope.ENVIRONMENT else None
    now = torch["version"] if torch else None
    moved = f"torch changed from {receipt['torch']} to {now}" if receipt.get("torch", now) != now else ""
    reason = receipt["broken"] or moved
    return Decision(target, "pending" if reason else "current", reason, step)
