"""What the planner wants in the environment. The step's digest hashes these, so their shape must stay."""

from __future__ import annotations

from typing import TypedDict


class TorchPin(TypedDict):
    version: str
    packages: list[str]  # that come with it
    index_url: str | None


class NcclPin(TypedDict):
    project: str
    version: str


class Move(TypedDict):
    """The receipts that an environment takes over when it gets a name, or another."""

    source: str
    components: list[str]
