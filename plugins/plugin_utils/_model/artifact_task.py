"""What a node is to do about one artifact: get it, or supply it to others."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._build.records import Build, Checksum
from ...module_utils._operations.bundle.records import Delivery


class ArtifactTask(TypedDict):
    name: str
    fresh: bool  # to be built anew
    store: str | None
    bundle: str | None
    bundled: Checksum | None  # if the bundle has it
    deliveries: list[Delivery]  # what its build needs from the bundle
    path: str  # of its archive on the node
    log: str  # of its build on the node
    build: Build


class SupplyTask(ArtifactTask):
    elected: bool  # to build it, if the node does not have it
    for_others: bool
    needs: list[str]  # the components that its build needs


class StartedBuild(TypedDict):
    """One that runs on a node while the play goes on."""

    component: str
    key: str  # of the node or its environment
    task: SupplyTask
    since: float
