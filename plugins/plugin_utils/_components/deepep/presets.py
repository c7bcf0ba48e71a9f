"""What is known of a DeepEP: the rules of its generation, and of its commit or wheel."""

from __future__ import annotations

from typing import Any

from ..._config.pins import pins
from ..._config.versions import is_version, satisfies


def preset_named(name: str, commit: str = "") -> dict[str, Any]:
    data = pins("deepep")
    return {"name": name, **data["presets"][name], **data["commits"].get(commit, {})}


def preset_of_commit(commit: str) -> dict[str, Any] | None:
    """Seven digits are enough, as a build from source ends its version with them."""
    known = (full for full in pins("deepep")["commits"] if len(commit) >= 7 and full.startswith(commit))
    full = next(known, None)
    return preset_named(pins("deepep")["commits"][full]["preset"], full) if full else None


def preset_of_wheel(project: str, version: str) -> dict[str, Any] | None:
    """None for a version 1 of an unknown commit, which may be V1 or hybrid-ep."""
    by_project = pins("deepep")["wheel_versions"]
    ranges = by_project.get(project, by_project["other"]) if is_version(version.partition("+")[0]) else {}
    known = next((rules for versions, rules in ranges.items() if satisfies(version, versions)), None)
    return preset_of_commit(version.partition("+")[2]) or (known and {**preset_named(known["preset"]), **known})
