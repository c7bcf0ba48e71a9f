"""What the controller asks a node to gather for a bundle, and what it delivers from one."""

from __future__ import annotations

from typing import TypedDict, Union, final

from ..._fetch.records import Location, WheelLocation
from ..._python.records import Dependencies, Runnable


@final
class SourceRequest(TypedDict):
    source: Location


@final
class DebsRequest(TypedDict):
    packages: list[str]
    paths: list[str]  # where all these exist, a package that no source offers is not missed


class WheelsPython(Runnable):
    site_packages: str | None


class WheelsOptions(TypedDict, total=False):
    index_url: str | None
    alone: bool  # without dependencies
    excludes: list[str]
    constraints: list[str]
    env: dict[str, str]
    # In place of the requirements: what an artifact's wheel depends on,
    artifact: str
    dependencies: Dependencies
    # or what a project depends on, which its component builds; see _components/project_builders.py.
    component: str
    project: object


@final
class WheelsRequest(WheelsOptions):
    requirements: list[str]
    python: WheelsPython
    uv: WheelLocation
    pip: str


GatherRequest = Union[SourceRequest, DebsRequest, WheelsRequest]


class GatherItem(TypedDict):
    name: str
    request: GatherRequest


class Gathered(TypedDict):
    records: dict[str, dict[str, object]]  # each a Checksum, or a Failure


class Unless(TypedDict, total=False):
    """What makes an item needless on a node that has it. The first that is given counts."""

    paths: list[str]
    packages: list[str]
    release: str


class _Uploaded(Unless, total=False):
    upload: str


class Delivery(_Uploaded):
    name: str
    sha256: str


class Delivered(TypedDict):
    lacking: list[str]
