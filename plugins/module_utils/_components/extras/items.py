"""The extras as the planner lists them. An item's key is the digest of its own fields, so their shape must stay."""

from __future__ import annotations

from typing import TypedDict, Union, final


class Item(TypedDict):
    key: str
    label: str
    optional: bool


@final
class RequirementItem(Item):
    requirement: str
    name: str
    extras: list[str]
    constraint: str | None


@final
class ProjectItem(Item):
    url: str
    commit: str
    path: str
    editable: bool
    build_constraints: list[str]


@final
class FileItem(Item):
    url: str
    sha256: str | None
    path: str


PackageItem = Union[RequirementItem, ProjectItem]
