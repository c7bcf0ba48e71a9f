"""What a component's observer is given."""

from __future__ import annotations

from typing import Any, NamedTuple


class Place(NamedTuple):
    """The host, or the container that this code runs in."""

    prefix: str
    facts: Any
    timeout: int
