"""Which components a node gets."""

from __future__ import annotations

from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENT, ENVIRONMENTS, Settings, known_words
from .._model.node import Node, Scope


def asked_and_skipped(settings: Settings) -> tuple[list[str], set[str]]:
    """Raises SettingError where any setting names a component that does not exist."""
    asked = known_words("gpufabric_components", settings.get("gpufabric_components", []), ["auto", "none", *COMPONENTS])
    skipped = set(known_words("gpufabric_skip", settings.get("gpufabric_skip", []), COMPONENTS))
    known_words("gpufabric_rebuild", settings.get("gpufabric_rebuild", []), COMPONENTS)
    return asked, skipped


def is_of_the_node(component: str) -> bool:
    """Whether a node has it once, however many environments it has."""
    return (
        component in COMPONENTS
        and COMPONENTS[component].scope is Scope.HOST
        and not COMPONENTS[component].per_environment
    )


def is_own(node: Node, component: str) -> bool:
    """Whether it is planned here, and not by the node of this environment or by the environments of this node."""
    if node.settings.get(ENVIRONMENT):
        return not is_of_the_node(component)
    return COMPONENTS[component].scope is Scope.HOST or not node.settings[ENVIRONMENTS]


def select_for_environments(host: Node) -> None:
    """The node gets what its environments need of it, and they get their part of what it has for each."""
    skipped = asked_and_skipped(host.settings)[1]
    needed = {name for node in host.environments for name in node.selected if is_of_the_node(name)} - skipped
    host.selected = _with_needs(host, {*host.selected, *needed}, skipped)
    host.named.update(name for node in host.environments for name in node.named if name in needed)
    for node in host.environments:
        own = {name for name in node.selected if COMPONENTS[name].scope is Scope.ENVIRONMENT}
        if own and node.environment.observation.get("moves_from"):
            own.update(name for name, one in COMPONENTS.items() if one.joins_environment)
        node.selected = [name for name in COMPONENTS if name in own or name in host.selected]


def select(node: Node) -> None:
    """Fill node.selected, and node.named with those of them that the user asked for, directly or as a need."""
    settings = node.settings
    asked, skipped = asked_and_skipped(settings)
    own = {name: one for name, one in COMPONENTS.items() if is_own(node, name)}
    named = (set(asked) & set(own)) - skipped
    automatic = {name for name, one in own.items() if "auto" in asked and one.automatic(node.targets[one.scope])}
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
