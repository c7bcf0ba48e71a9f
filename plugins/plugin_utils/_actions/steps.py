"""What a role is told of its step, at the moment that it asks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...module_utils._base.secrets import pack_secrets
from .._components.registry import COMPONENTS
from .._config.settings import Settings, secrets_in
from .._model.instructions import ContextSettings
from .._model.node import Scope
from .._store.state import HostState, busy_users


def current_step(host: str, component: str, given: Callable[[], Settings]) -> dict[str, object]:
    state = HostState(host)
    instructions, failures = state.instructions, state.failures
    step = instructions["steps"].get(component)
    # A builder whose own set-up failed would only spoil the build for the others.
    supplies = component in instructions["supplies"] and not failures
    if step is None or not failures.keys().isdisjoint([component, *step["needs"]]):
        return {"pending": False, "supplies": supplies, "involved": supplies, "prepares": False, "bundled": False}
    return {
        **step["arguments"],
        **{name: value for name, value in step.items() if name not in ("arguments", "artifact_task", "deliveries")},
        "pending": True,
        "supplies": supplies,
        "involved": True,
        "bundled": bool(step["deliveries"]),
        "busy_elsewhere": [f"{name} shares the environment and is busy" for name in busy_users(step["shared"])],
        "context": module_context(instructions, COMPONENTS[component].scope, given),
    }


def module_context(shared: ContextSettings, scope: Scope, given: Callable[[], Settings]) -> dict[str, Any]:
    """Tokens are taken from the variables each time, so that they never lie on the controller's disk."""
    secrets = {"secrets": pack_secrets(secrets_in(given()))} if shared["has_secrets"] else {}
    on_host = {"container": None} if scope is Scope.HOST else {}
    return {**shared["context"], **on_host, **secrets}
