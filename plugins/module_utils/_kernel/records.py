"""The kernel's side of a node."""

from __future__ import annotations

from typing import TypedDict


class DriverOption(TypedDict):
    source: str
    name: str
    value: str


class SourceTree(TypedDict):
    path: str
    version: str | None
    flavor: str | None


class KernelState(TypedDict):
    loaded: list[str]
    peer_modules: list[str]
    peer_memory_api: bool | None  # null unless a peer module is there and none is loaded
    driver_modules: list[str]
    driver_options: list[DriverOption]
    options_changed_since_boot: bool
    nvidia_sources: list[SourceTree]
    unenrolled_key: str | None
    gdrapi_header: bool
    gdrdrv_device: bool
