"""All that planning may ask of the world outside a node's answer. The package _store has the real thing."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypedDict

from .._config.settings import Settings


class ControllerPath(TypedDict):
    path: str
    digest: str
    is_folder: bool


class ControllerText(TypedDict):
    path: str
    text: str


class Documents(Protocol):
    """JSON that many nodes have alike, kept once for the run under its digest."""

    def names(self) -> list[str]: ...

    def path(self, name: str) -> str: ...

    def put(self, name: str, document: object) -> None: ...

    def get(self, name: str) -> object: ...


class Resolver(Protocol):
    @property
    def documents(self) -> Documents: ...

    def commit(self, url: str, name: str, settings: Settings, anew: bool) -> str: ...

    def path(self, setting: str, name: str) -> ControllerPath: ...

    def text(self, setting: str, name: str, read: Callable[[Path], str]) -> ControllerText: ...
