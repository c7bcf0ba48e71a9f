"""The first release could not read the version of ROCm 7.14 and later, so its build keys there have none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._config.versions import satisfies
from .._model.component import Node


def as_first_read(node: Node) -> Iterator[Node]:
    """The node as that release saw it, if that differs."""
    toolkit = node.facts["toolkit"] or {}
    if toolkit.get("kind") == "rocm" and toolkit["version"] and satisfies(toolkit["version"], ">=7.14"):
        yield replace(node, seen={**node.seen, "facts": {**node.facts, "toolkit": {**toolkit, "version": None}}})
