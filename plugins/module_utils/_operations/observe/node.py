"""Everything that the planner needs to know of a node, in one call."""

from __future__ import annotations

from typing import Any

from ..._base import compile_once as _compile_once  # noqa: F401  # pylint: disable=unused-import
from ..._base.as_user import login_uid
from ..._base.problem import Problem
from ..._build.store import local_store
from ..._kernel.observe import observe_kernel
from ..._receipts.deferred import read_waiting
from ..._runtime.container import Container
from .target import observe_target


def observe(
    prefix: str, target: dict[str, Any], container: list[str] | None, components: dict[str, Any], timeout: int
) -> dict[str, Any]:
    """container is its name and its engine. components has the requests of the host's own components."""
    here = {"components": components} if container else {**target, "components": {**target["components"], **components}}
    return {
        **observe_target(prefix, timeout, **here),
        "container": container and _observe_container(container, {"prefix": prefix, "timeout": timeout, **target}),
        "login_uid": login_uid(),
        "artifacts": local_store(prefix).names(),
        "waiting": read_waiting(prefix),
        "kernel": observe_kernel(prefix),
    }


def _observe_container(names: list[str], request: dict[str, Any]) -> dict[str, Any]:
    try:
        container = Container(*names)
        return {
            **container.call(observe_target, {**request, "python": request["python"] or "python3"}),
            "id": container.id,
        }
    except Problem as problem:
        return {"finding": problem.finding.record()}
