"""Everything that the planner needs to know of a node, in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Mapping, cast

from ..._base import compile_once as _compile_once  # noqa: F401  # pylint: disable=unused-import
from ..._base.as_user import login_uid
from ..._base.homes import named_environments
from ..._base.problem import Problem
from ..._build.log import built_here
from ..._build.store import local_store
from ..._facts.system import machine_identity
from ..._kernel.observe import observe_kernel
from ..._receipts.applied import read_applied
from ..._receipts.deferred import read_waiting
from ..._receipts.hardware import read_hardware
from ..._receipts.proofs import read_proofs
from .environments import observe_environments, observe_homes
from .logbook import LogbookRequest, observe_logbook
from .target import TargetRequest, observe_target

if TYPE_CHECKING:
    from ..._base.finding import Failure
    from ..._observation.records import ContainerObservation, Observation


def observe(
    prefix: str,
    target: TargetRequest,
    container: list[str] | None,
    components: dict[str, Mapping[str, object]],
    timeout: int,
    logbook: LogbookRequest,
    environments: Mapping[str, TargetRequest] | None = None,
    taken: list[str] | None = None,
) -> Observation:
    """container is its name and its engine. components has the requests of the host's own components."""
    here: TargetRequest = {"components": components}
    if not container:
        here = {**target, "components": {**target["components"], **components}}
    seen, hardware = observe_target(prefix, timeout, here), read_hardware(prefix)
    named = bool(named_environments(prefix)) and not seen["prefix_untrusted"]
    managed = bool(seen["receipts"] or hardware["known"] or named)
    observation: Observation = {
        **cast("Observation", seen),
        "container": _observe_container(container, prefix, timeout, target) if container else None,
        "machine": machine_identity(),
        "login_uid": login_uid(),
        "artifacts": local_store(prefix).names(),
        "built": built_here(prefix),
        "waiting": read_waiting(prefix),
        "hardware": hardware,
        "applied": None if seen["prefix_untrusted"] else read_applied(prefix),
        "logbook": observe_logbook(prefix, seen["facts"], managed, logbook, timeout),
        "proofs": read_proofs(prefix),
        "kernel": observe_kernel(prefix),
    }
    if named or (taken and not seen["prefix_untrusted"]):
        observation["homes"] = observe_homes(prefix)
    if environments:
        observation["environments"] = observe_environments(prefix, timeout, environments, taken or [], seen["facts"])
    return observation


def _observe_container(
    names: list[str], prefix: str, timeout: int, target: TargetRequest
) -> ContainerObservation | Failure:
    from ..._runtime.container import Container  # only here, since every run compiles this file's imports

    request: TargetRequest = {**target, "python": target["python"] or "python3"}
    try:
        container = Container(*names)
        found = container.call(observe_target, {"prefix": prefix, "timeout": timeout, "request": request})
    except Problem as problem:
        return {"finding": problem.finding.record()}
    observation: ContainerObservation = {**found, "id": container.id}
    return observation
