"""Which components a node gets."""

from __future__ import annotations

from .._components.registry import COMPONENTS
from .._config.settings import Settings, known_words
from .._model.node import Node


def asked_and_skipped(settings: Settings) -> tuple[list[str], set[str]]:
    """Raises SettingError where any setting names a component that does not exist."""
    asked = known_words("gpufabric_components", settings.get("gpufabric_components", []), ["auto", "none", *COMPONENTS])
    skipped = set(known_words("gpufabric_skip", settings.get("gpufabric_skip", []), COMPONENTS))
    known_words("gpufabric_rebuild", settings.get("gpufabric_rebuild", []), COMPONENTS)
    return asked, skipped


def select(node: Node) -> None:
    """Fill node.selected, and node.named with those of them that the user asked for, directly or as a need."""
    settings = node.settings
    asked, skipped = asked_and_skipped(settings)
    named = (set(asked) & set(COMPONENTS)) - skipped
    automatic = {
        name
        for name, component in COMPONENTS.items()
        if "auto" in asked and component.automatic(node.targets[component.scope])
    }
    chosen = node.wanted = (automatic - skipped) | named
    if node.builder == "only":  # it gets what builds need, and nothing that they make
        chosen = {need for name in chosen if COMPONENTS[name].compiles for need in _needs(node, name)}
        chosen, named = chosen - skipped, set()
    node.selected = _with_needs(node, chosen, skipped)
    # A slice gets the whole workflow's settings, so it leaves what is fleet-wide to the unsliced job.
    sliced = settings["gpufabric_sliced"]
    node.named = {name for name in _with_needs(node, named, skipped) if not (sliced and COMPONENTS[name].fleet_wide)}


def _with_needs(node: Node, names: set[str], skipped: set[str]) -> list[str]:
    names = set(names)
    for name in reversed(COMPONENTS):
        if name in names:
            names.update(set(_needs(node, name)) - skipped)
    return [name for name in COMPONENTS if name in names]


def _needs(node: Node, name: str) -> list[str]:
    return COMPONENTS[name].needs(node.targets[COMPONENTS[name].scope])
