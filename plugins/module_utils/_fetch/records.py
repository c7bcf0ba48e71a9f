"""Where a source is. The planner says it, and the node that builds or gathers goes there."""

from __future__ import annotations

from typing import Literal, TypedDict, Union

from .._base.owner import Owner


class GitLocation(TypedDict):
    type: Literal["git"]
    url: str
    commit: str


class _WithoutChecksum(TypedDict, total=False):
    manifest: str  # one of NVIDIA's, which publishes the checksum
    trust_first_download: bool


class UrlLocation(_WithoutChecksum):
    type: Literal["url"]
    url: str  # or an absolute path on the node
    sha256: str | None


class WheelLocation(TypedDict):
    """On the package index."""

    type: Literal["wheel"]
    project: str
    version: str
    tags: list[str]
    sha256: str | None


class _AsObserved(TypedDict, total=False):
    digest: str
    owner: Owner | None


class PathLocation(_AsObserved):
    """A user's file or source folder on the node."""

    type: Literal["path"]
    path: str
    is_folder: bool


class ControllerLocation(TypedDict):
    """A file or source folder on the controller, which uploads it."""

    type: Literal["controller"]
    path: str
    is_folder: bool
    digest: str


class FolderLocation(TypedDict):
    """An installed tree on the node."""

    type: Literal["folder"]
    path: str
    uid: int  # to read it as


Location = Union[GitLocation, UrlLocation, WheelLocation, PathLocation, ControllerLocation, FolderLocation]
