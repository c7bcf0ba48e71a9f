"""What a role is told of its step, at the moment that it asks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...module_utils._base.secrets import pack_secrets
from .._components.registry import COMPONENTS
from .._config.settings import secrets_in
from .._store.state import HostState, busy_users


def current_step(host: str, component: str, given: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    state = HostState(host)
    orders, failures = state.read("orders"), state.read("failures")
    step = orders.get("steps", {}).get(component)
    # A builder whose own set-up failed would only spoil the build for the others.
    supplies = component in orders.get("duties", {}) and not failures
    if step is None or not failures.keys().isdisjoint([component, *step["needs"]]):
        return {"pending": False, "supplies": supplies, "involved": supplies, "prepares": False, "bundled": False}
    step.pop("artifact_order", None)
    busy = [f"{name} shares the environment and is busy" for name in busy_users(step["shared"])]
    flags = {"pending": True, "supplies": supplies, "involved": True, "bundled": bool(step.pop("deliveries"))}
    return {
        "prepares": False,
        **step,
        **flags,
        "busy_elsewhere": busy,
        "context": module_context(orders, component, given),
    }


def module_context(orders: dict[str, Any], component: str, given: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Tokens are taken from the variables each time, so that they never lie on the controller's disk."""
    secrets = {"secrets": pack_secrets(secrets_in(given()))} if orders["has_secrets"] else {}
    on_host = {} if COMPONENTS[component].python_level else {"container": None}
    return {**orders["context"], **on_host, **secrets}
