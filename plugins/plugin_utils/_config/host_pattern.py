"""Which hosts a run is for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .settings import is_blank

BUILDERS = "gpufabric_builders"


def target_pattern(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> str:
    """In an inventory with groups, the other hosts may be anything, so `all` is never guessed."""
    named = template(variables.get("gpufabric_hosts"))
    if named and not is_blank(named):
        return ",".join(map(str, named)) if isinstance(named, list | tuple) else str(named)
    return "gpu_nodes" if set(variables["groups"]) - {"all", "ungrouped"} else "all"
