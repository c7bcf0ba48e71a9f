"""What is known of a DeepEP: the rules of its generation, and of its commit or wheel."""

from __future__ import annotations

from ..._base.versions import is_version, satisfies
from .pins import Pins, Preset


def preset_named(pins: Pins, name: str, commit: str = "") -> Preset:
    return {"name": name, **pins["presets"][name], **pins["commits"].get(commit, {})}


def preset_of_commit(pins: Pins, commit: str) -> Preset | None:
    """Seven digits are enough, as a build from source ends its version with them."""
    full = next((full for full in pins["commits"] if len(commit) >= 7 and full.startswith(commit)), None)
    return preset_named(pins, pins["commits"][full]["preset"], full) if full else None


def preset_of_wheel(pins: Pins, project: str, version: str) -> Preset | None:
    """None for a version 1 of an unknown commit, which may be V1 or hybrid-ep."""
    public, _plus, commit = version.partition("+")
    if preset := preset_of_commit(pins, commit):
        return preset
    ranges = pins["wheel_versions"].get(project, pins["wheel_versions"]["other"]) if is_version(public) else {}
    known = next((rules for versions, rules in ranges.items() if satisfies(version, versions)), None)
    return {**preset_named(pins, known["preset"]), **known} if known else None
