"""A package for a Python environment, as the planner describes it."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._fetch.records import WheelLocation

# In a shared environment, nodes may switch one by one: a writer stages the release, and then each selects it.
Phase = Literal["all", "stage", "select"]


class Runnable(TypedDict):
    executable: str
    uid: int  # of the environment's owner


class Interpreter(Runnable):
    site_packages: str


class Environment(Interpreter):
    uv: WheelLocation


class Dependencies(TypedDict):
    """A release's name and a bundle's item hash this, so its shape must stay."""

    platform: str | None  # the extra that stands for the GPU platform
    extras: list[str]
    also: list[str]
    env: dict[str, str]


class _ProofOptions(TypedDict, total=False):
    files: list[str]  # patterns that must match
    static_nvshmem: bool  # the library need not link it


class Proof(_ProofOptions):
    """What a staged package must show. The first library must have code for the archs, and link that NVSHMEM."""

    modules: list[str]
    libraries: list[str]  # patterns, whose alternatives are separated by |
    archs: list[int]  # 90 stands for sm_90
    nvshmem: str | None
    torch: str | None
    import_needs_gpu: bool
    driver_stub: str | None
    env: dict[str, str]


class Package(TypedDict):
    component: str
    artifact: str
    release: str
    dependencies: Dependencies | None
    os_packages: list[str]
    editable: bool
    reinstall: bool
    replaces: list[str]
    requirements: list[str]
    proof: Proof
