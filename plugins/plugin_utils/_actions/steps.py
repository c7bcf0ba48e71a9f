"""What a role is told of its step, at the moment that it asks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._base.secrets import pack_secrets
from .._components.registry import COMPONENTS
from .._config.settings import Settings, secrets_in
from .._model import turn
from .._model.history import key_of_environment
from .._model.instructions import ContextSettings, Instructions, StepInstruction
from .._model.node import Scope
from .._store.state import HostState, busy_users


def state_key(variables: Mapping[str, Any]) -> str:
    """Of the node, or of the environment that the task is for."""
    return key_of_environment(variables["inventory_hostname"], variables.get(turn.VARIABLE, {}).get("environment"))


def work_of(state: HostState, instructions: Instructions, component: str) -> tuple[StepInstruction | None, bool]:
    """The step if it can run, and whether there are artifacts to supply."""
    failures = state.failures
    if state.environment:
        failures = {**state.host.failures, **failures}
    step = instructions["steps"].get(component)
    # A builder whose own set-up failed would only spoil the build for the others.
    supplies = component in instructions["supplies"] and not failures
    return step if step and failures.keys().isdisjoint([component, *step["needs"]]) else None, supplies


def current_step(key: str, component: str, given: Callable[[], Settings]) -> dict[str, object]:
    state = HostState(key)
    instructions = state.instructions
    step = work_of(state, instructions, component)[0]
    if step is None:
        return {"pending": False, "prepares": False}
    return {
        **step["arguments"],
        **{name: value for name, value in step.items() if name not in ("arguments", "artifact_task", "deliveries")},
        "pending": True,
        "busy_elsewhere": [f"{name} shares the environment and is busy" for name in busy_users(step["shared"])],
        "context": module_context(instructions, COMPONENTS[component].scope, given),
    }


def module_context(shared: ContextSettings, scope: Scope, given: Callable[[], Settings]) -> dict[str, Any]:
    """Tokens are taken from the variables each time, so that they never lie on the controller's disk."""
    secrets = {"secrets": pack_secrets(secrets_in(given()))} if shared["has_secrets"] else {}
    on_host = {"container": None} if scope is Scope.HOST else {}
    return {**shared["context"], **on_host, **secrets}
