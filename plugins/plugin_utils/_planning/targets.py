"""Make a node and its targets from what was observed."""

from __future__ import annotations

from typing import cast

from ...module_utils._base.finding import Finding
from ...module_utils._base.homes import DEFAULT
from ...module_utils._observation.records import ContainerObservation, Observation
from .._components.registry import COMPONENTS
from .._config.settings import Settings
from .._model.history import Inspection
from .._model.node import Node, Scope, Target
from .._model.resolver import Resolver

_CONTAINERS_FACTS = ("toolkit", "toolkits", "python")


def node_of(name: str, inspection: Inspection, resolver: Resolver, applying: bool = True) -> Node:
    settings, on_host = inspection["settings"], inspection["observation"]
    node = Node(
        name, resolver, applying, inspection["builder"], artifacts=on_host["artifacts"], built=on_host.get("built", [])
    )
    node.busy = on_host["facts"]["busy"]["state"] is not False and not settings["gpufabric_allow_busy"]
    node.held_to_receipts = set(inspection.get("held_to_receipts", ()))
    host = environment = Target(node, settings, on_host)
    if inside := container_of(on_host):
        python = inside["facts"]["python"]
        own = {"gpufabric_python": python["executable"]} if python else {}
        environment = Target(node, {**settings, **own}, seen_by_jobs(inspection))
    node.targets = {Scope.HOST: host, Scope.ENVIRONMENT: environment}
    return node


def named_container(settings: Settings) -> list[str] | None:
    """Its name and its engine."""
    name = settings["gpufabric_container"]
    return [name, settings["gpufabric_container_engine"]] if name else None


def container_of(observation: Observation) -> ContainerObservation | None:
    inside = observation["container"]
    return None if inside is None or "finding" in inside else inside


def container_failure(observation: Observation) -> Finding | None:
    inside = observation["container"]
    return Finding.from_node(inside["finding"]) if inside and "finding" in inside else None


def is_managed(inspection: Inspection) -> bool:
    """Whether gpufabric has installed anything on the node."""
    return bool(seen_by_jobs(inspection)["receipts"] or inspection["observation"].get("homes", {}).keys() - {DEFAULT})


def seen_by_jobs(inspection: Inspection) -> Observation:
    """With a container, the toolkit, the Python and their receipts are its own. Hardware and jobs stay the host's."""
    host = inspection["observation"]
    if not (inside := container_of(host)):
        return host
    theirs, facts = inside["facts"], host["facts"].copy()
    facts["toolkit"], facts["toolkits"], facts["python"] = theirs["toolkit"], theirs["toolkits"], theirs["python"]
    if facts["amd"] and theirs["amd"]:
        facts["amd"] = {"cards": facts["amd"]["cards"], "access": theirs["amd"]["access"]}
    facts["unknown"] = {
        **{name: why for name, why in facts["unknown"].items() if not name.startswith(_CONTAINERS_FACTS)},
        **{name: why for name, why in theirs["unknown"].items() if name.startswith(_CONTAINERS_FACTS)},
    }
    facts["container"] = {"name": inspection["settings"]["gpufabric_container"], "id": inside["id"], "os": theirs["os"]}
    held = {Scope.HOST: host["receipts"], Scope.ENVIRONMENT: inside["receipts"]}
    observation = cast(Observation, {**host, **inside})
    observation["facts"] = facts
    observation["receipts"] = {
        name: held[one.scope][name] for name, one in COMPONENTS.items() if name in held[one.scope]
    }
    observation["components"] = {**host["components"], **inside["components"]}
    observation["prefix_untrusted"] = host["prefix_untrusted"] or inside["prefix_untrusted"]
    return observation
