"""What every module that changes a node is given, and what it returns."""

from __future__ import annotations

from typing import TypedDict


class ContextOptions(TypedDict, total=False):
    """context.py has the defaults."""

    prefix: str
    environment: str | None
    allow_busy: bool
    manage_system: bool
    index_url: str
    mirrors: dict[str, str]
    proxy: str | None
    no_proxy: str | None
    stall_timeout: int
    lock_timeout: int
    fallback_index_url: str | None
    python_cache: str | None
    bundle: str | None
    container: str | None
    container_engine: str
    secrets: str | None


class Call(TypedDict):
    """Of one of our functions, in a container. The code follows it."""

    size: int  # of the code
    server: str
    function: list[str]  # its module and its name
    arguments: dict[str, object]
    context: ContextOptions | None
    check_mode: bool


class Comparison(TypedDict):
    before: str
    after: str


class Diff(Comparison):
    before_header: str
    after_header: str


class _Details(TypedDict, total=False):
    diff: Comparison | list[Diff]
    path: str  # of the release


class ModuleResult(_Details):
    changed: bool
