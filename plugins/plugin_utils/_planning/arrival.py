"""What a node is asked, and its answers, checked once as they arrive."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, TypedDict, cast

from ...module_utils._observation.records import Observation, Probes, TargetObservation
from ...module_utils._operations.observe.logbook import LogbookRequest
from .._components.registry import COMPONENTS
from .._model.component import Inquiry
from .._model.node import Scope
from .._model.resolver import Documents
from .._model.validation import Malformed, validated
from .targets import container_of, named_container


class TargetRequest(TypedDict):
    python: str | None
    cuda_home: str | None
    rocm_home: str | None
    sources: list[str]
    components: dict[str, Mapping[str, object]]


class ObserveRequest(TypedDict):
    """The arguments of the module observe."""

    prefix: str
    container: list[str] | None
    components: dict[str, Mapping[str, object]]  # of the host
    target: TargetRequest
    timeout: int
    logbook: LogbookRequest


def observe_request(inquiry: Inquiry, check_mode: bool = False) -> ObserveRequest:
    settings = inquiry.settings
    requests: dict[Scope, dict[str, Mapping[str, object]]] = {scope: {} for scope in Scope}
    for name, component in COMPONENTS.items():
        if (request := component.request(inquiry)) is not None:
            requests[component.scope][name] = request
    return {
        "prefix": settings["gpufabric_prefix"],
        "container": named_container(settings),
        "components": requests[Scope.HOST],
        "target": {
            "python": settings["gpufabric_python"],
            "cuda_home": settings["gpufabric_cuda_home"],
            "rocm_home": settings["gpufabric_rocm_home"],
            "sources": [path for name, path in settings.items() if name.endswith("_remote_src") and path],
            "components": requests[Scope.ENVIRONMENT],
        },
        "timeout": settings["gpufabric_probe_timeout"],
        "logbook": {
            "hours": settings["gpufabric_event_hours"],
            "accept": settings["gpufabric_accept_hardware"],
            "write": not check_mode,
        },
    }


def read_observation(answer: object, request: ObserveRequest | None = None) -> Observation:
    """With the request, all that it asks for must be there. Raises Malformed."""
    observation = validated(Observation, answer)
    inside = container_of(observation)
    _check_parts(observation["components"], "observes")
    if inside:
        _check_parts(inside["components"], "observes")
    if request:
        _require(request["components"], observation["components"], "components")
        target: TargetObservation | None = inside if observation["container"] else observation
        if target:
            _require(request["target"]["components"], target["components"], "components")
            _require(request["target"]["sources"], target["sources"], "sources")
    return observation


def read_probes(answer: object) -> Probes:
    """Raises Malformed."""
    probes = validated(Probes, answer)
    _check_parts(probes["components"], "probes")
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
