"""An install of SGLang, as the planner describes it."""

from __future__ import annotations

from typing import TypedDict


class Choices(TypedDict):
    """The release's name hashes this, so its shape must stay."""

    checkout: str
    extras: list[str]
    editable: bool
    build_env: dict[str, str]


class SglangPackage(Choices):
    artifact: str  # of the kernels
    release: str
    arch: str
    reinstall: bool
