"""Which hosts a run is for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

BUILDERS = "gpufabric_builders"


def target_pattern(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> str:
    """In an inventory with groups, the other hosts may be anything, so `all` is never guessed."""
    named = template(variables.get("gpufabric_hosts"))
    if named:
        return named if isinstance(named, str) else ",".join(named)
    return "gpu_nodes" if set(variables["groups"]) - {"all", "ungrouped"} else "all"
