"""Whether a warning about a component concerns the node."""

from __future__ import annotations

from .._model.component import Node


def in_use(node: Node, component: str) -> bool:
    """A run that only looks plans all that `auto` would install, also on a node that will never get it."""
    return node.applying or component in node.named or component in node.seen["receipts"]
