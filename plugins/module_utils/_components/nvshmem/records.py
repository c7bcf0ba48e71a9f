"""Where an NVSHMEM prefix comes from."""

from __future__ import annotations

from typing import Literal, TypedDict, Union

from ..._fetch.records import Location


class _PassedOn(TypedDict, total=False):
    file: str  # the artifact only holds this wheel or archive


class ArtifactLocation(_PassedOn):
    type: Literal["artifact"]
    name: str


NvshmemSource = Union[Location, ArtifactLocation]
