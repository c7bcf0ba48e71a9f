"""What a component's observer is given."""

from __future__ import annotations

from typing import NamedTuple

from .records import Facts


class Place(NamedTuple):
    """The host, or the container that this code runs in."""

    prefix: str
    facts: Facts
    timeout: int
    home: str  # of the environment
