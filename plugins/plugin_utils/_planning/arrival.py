"""What a node is asked, and its answers, checked once as they arrive."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, TypedDict, cast

from ...module_utils._base import homes
from ...module_utils._observation.records import Observation, Probes, TargetObservation
from ...module_utils._operations.observe.logbook import LogbookRequest
from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENTS, Settings
from .._model.component import Inquiry
from .._model.node import Scope
from .._model.resolver import Documents
from .._model.validation import Malformed, prepare_checks, validated
from .targets import container_of, named_container


class TargetRequest(TypedDict):
    python: str | None
    cuda_home: str | None
    rocm_home: str | None
    sources: list[str]
    components: dict[str, Mapping[str, object]]


class _OfEnvironments(TypedDict, total=False):
    environments: dict[str, TargetRequest]
    taken: list[str]


class ObserveRequest(_OfEnvironments):
    """The arguments of the module observe."""

    prefix: str
    container: list[str] | None
    components: dict[str, Mapping[str, object]]  # of the host
    target: TargetRequest
    timeout: int
    logbook: LogbookRequest


def observe_request(
    inquiry: Inquiry, check_mode: bool = False, environments: Mapping[str, Settings] | None = None
) -> ObserveRequest:
    settings = inquiry.settings
    request: ObserveRequest = {
        "prefix": settings["gpufabric_prefix"],
        "container": named_container(settings),
        "components": _component_requests(inquiry, Scope.HOST),
        "target": _target_request(inquiry),
        "timeout": settings["gpufabric_probe_timeout"],
        "logbook": {
            "hours": settings["gpufabric_event_hours"],
            "accept": settings["gpufabric_accept_hardware"],
            "write": not check_mode,
        },
    }
    if settings[ENVIRONMENTS]:
        asked = {name: replace(inquiry, settings=own) for name, own in (environments or {}).items()}
        request["environments"] = {name: _target_request(own) for name, own in asked.items()}
        request["taken"], request["target"]["components"] = list(settings[ENVIRONMENTS]), {}
    return request


def _component_requests(inquiry: Inquiry, scope: Scope) -> dict[str, Mapping[str, object]]:
    asked = ((name, one.request(inquiry)) for name, one in COMPONENTS.items() if one.scope is scope)
    return {name: request for name, request in asked if request is not None}


def _target_request(inquiry: Inquiry) -> TargetRequest:
    settings = inquiry.settings
    return {
        "python": settings["gpufabric_python"],
        "cuda_home": settings["gpufabric_cuda_home"],
        "rocm_home": settings["gpufabric_rocm_home"],
        "sources": [path for name, path in settings.items() if name.endswith("_remote_src") and path],
        "components": _component_requests(inquiry, Scope.ENVIRONMENT),
    }


def prepare_reading() -> None:
    parts = (part for one in COMPONENTS.values() for part in (one.observes, one.probes) if part)
    prepare_checks(Observation, Probes, *parts)


def read_observation(answer: object, request: ObserveRequest | None = None) -> Observation:
    """With the request, all that it asks for must be there. Raises Malformed."""
    observation = validated(Observation, answer)
    inside = container_of(observation)
    _check_parts(observation["components"], "observes")
    named = observation.get("environments", {})
    for other in filter(None, (inside, *named.values())):
        _check_parts(other["components"], "observes")
    for name in filter(None, (*observation.get("homes", ()), *(one["moves_from"] for one in named.values()))):
        if not homes.NAME.fullmatch(name):
            raise Malformed("is no name of an environment", "homes", name)
    if request:
        _require(request["components"], observation["components"], "components")
        target: TargetObservation | None = inside if observation["container"] else observation
        if target:
            _require_target(request["target"], target)
        _require(request.get("environments", {}), named, "environments")
        for name, asked in request.get("environments", {}).items():
            _require_target(asked, named[name])
    return observation


def _require_target(asked: TargetRequest, answered: TargetObservation) -> None:
    _require(asked["components"], answered["components"], "components")
    _require(asked["sources"], answered["sources"], "sources")


def read_probes(answer: object, environments: Collection[str] = ()) -> Probes:
    """Raises Malformed."""
    probes = validated(Probes, answer)
    _require(environments, probes.get("environments", {}), "environments")
    for some in (probes, *probes.get("environments", {}).values()):
        _check_parts(some["components"], "probes")
    return probes


def set_shared_parts_aside(observation: Observation, documents: Documents) -> None:
    """Or a fleet of n nodes would keep n copies of what lists all n."""
    parts = observation["components"]
    parts.update({name: COMPONENTS[name].for_keeping(part, documents) for name, part in parts.items()})


def _check_parts(parts: Mapping[str, object], declared: str) -> None:
    for name, part in parts.items():
        record = getattr(COMPONENTS.get(name), declared, None)
        if record is None:
            raise Malformed("was not asked for", "components", name)
        try:
            validated(cast(Any, record), part)
        except Malformed as fault:
            fault.path[:0] = ["components", name]
            raise


def _require(asked: Collection[str], answered: Collection[str], place: str) -> None:
    if missing := [name for name in asked if name not in answered]:
        raise Malformed("is missing", place, missing[0])
