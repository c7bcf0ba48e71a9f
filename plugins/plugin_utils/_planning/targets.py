"""A node with a container has two views: the container's for Python-level components, the host's for the rest."""

from __future__ import annotations

from dataclasses import replace

from .._components.registry import COMPONENTS
from .._model.component import Node

_CONTAINERS_FACTS = ("toolkit", "toolkits", "python")


def enter_container(node: Node) -> None:
    """Make the container's toolkit, Python and receipts the node's. Hardware and jobs stay the host's."""
    host, inside = node.seen, node.seen.get("container")
    if not inside or "finding" in inside:
        return
    theirs = inside["facts"]
    facts = {**host["facts"], **{name: theirs[name] for name in _CONTAINERS_FACTS}}
    if facts.get("amd") and theirs.get("amd"):
        facts["amd"] = {**facts["amd"], "access": theirs["amd"]["access"]}
    facts["unknown"] = {
        **{name: why for name, why in host["facts"]["unknown"].items() if not name.startswith(_CONTAINERS_FACTS)},
        **{name: why for name, why in theirs["unknown"].items() if name.startswith(_CONTAINERS_FACTS)},
    }
    facts["container"] = {"name": node.settings["gpufabric_container"], "id": inside["id"], "os": theirs["os"]}
    receipts = {
        name: receipt
        for name, component in COMPONENTS.items()
        if (receipt := (inside if component.python_level else host)["receipts"].get(name))
    }
    untrusted = host["prefix_untrusted"] or inside["prefix_untrusted"]
    node.seen = {
        **host,
        **inside,
        "facts": facts,
        "receipts": receipts,
        "prefix_untrusted": untrusted,
        "host": host,
        "components": {**host["components"], **inside["components"]},
    }
    if theirs["python"]:
        node.settings = {**node.settings, "gpufabric_python": theirs["python"]["executable"]}


def view_for(component: str, node: Node) -> Node:
    if COMPONENTS[component].python_level or "host" not in node.seen:
        return node
    steps = {name: step for name, step in node.steps.items() if not COMPONENTS[name].python_level}
    return replace(node, seen=node.seen["host"], steps=steps, expected_python=None)
