"""AITER's compiled kernels and their warm-up, as the planner describes them."""

from __future__ import annotations

from typing import TypedDict


class BuiltFor(TypedDict):
    """Stored beside the kernels."""

    format: int
    aiter: str | None
    archs: list[str]
    rocm: str | None
    torch: str | None


class Kernels(TypedDict):
    """The step's digest and the warm-up's key hash this, so its shape must stay."""

    package: str  # the folder of the AITER in use
    built_for: BuiltFor
    folders: list[str]


class KernelsRequest(Kernels):
    clear: bool


class Warmup(TypedDict):
    key: str
    script: str
    python: str
    uid: int
    env: dict[str, str]
    timeout: int
    again: bool
