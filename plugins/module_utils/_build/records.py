"""A build as the planner describes it, and the artifact that comes of it."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._base.formats import Sha256
from .._fetch.records import Location, WheelLocation


class Edit(TypedDict):
    path: str
    find: str
    replace: str


class Patch(TypedDict):
    name: str
    text: str


class Requires(TypedDict):
    """What a source needs of its builder."""

    cxx_standard: int
    nvcc: bool  # it has CUDA sources
    torch: bool  # it includes torch's CUDA headers
    headers: list[str]
    libraries: list[str]  # as after -l
    other_sources: dict[str, str]  # a file that this source never has: the remedy


class Compilation(TypedDict):
    """The part of a recipe that goes into the key as it is. @NAME@ stands for one of the builder's values."""

    commands: list[list[str]]  # without any, the source is the result
    env: dict[str, str]
    tools: list[str]
    edits: list[Edit]
    keep_checkout: bool


class Recipe(Compilation):
    source: Location
    extra_sources: dict[str, Location]
    patches: list[str]  # files on the controller
    packages: list[str]
    requires: Requires | None
    memory_per_job_mb: int
    disk_mb: int


class BuildPlatform(TypedDict, total=False):
    """What of the node goes into the result. Any node with the same values can make the build."""

    os: list[str | None]  # id, version, machine
    toolkit: list[str | None]  # kind, version
    python: list[str | None]  # ABI, torch's version, owner
    nvshmem: str | None  # its path
    nccl: str | None  # its version


class BuildInputs(Compilation):
    """The build key is the digest of this, so a change to its shape recompiles every fleet."""

    source: str
    extra_sources: dict[str, str]
    patches: list[str]  # their digests
    platform: BuildPlatform


class CompilerCache(TypedDict):
    size_mb: int
    packages: list[str]  # the build goes on without them


class _Cached(TypedDict, total=False):
    cache: CompilerCache | None


class BuildHost(_Cached):
    """What a recipe needs to know of the node that carries it out."""

    name: str
    python: str
    uid: int | None
    programs: list[str]
    values: dict[str, str]
    uv: WheelLocation
    build_dir: str
    jobs: int | None
    timeout: int


class Build(TypedDict):
    recipe: Recipe
    inputs: BuildInputs
    host: BuildHost


class BuildRequest(Build):
    """A build as the node gets it."""

    fresh: bool  # not to be taken from the shared store
    patches: list[Patch]  # the recipe's, read


class Checksum(TypedDict):
    sha256: Sha256
    size: int


class ArtifactRecord(Checksum, total=False):
    """NAME.json in a store."""

    inputs: object  # the BuildInputs, only for people to read
    label: str  # in a bundle


class ArtifactRequest(TypedDict):
    """The options of the artifact module."""

    name: str
    state: Literal["present", "started", "finished"]
    store: str | None
    record: ArtifactRecord | None  # the one that is wanted, if not any will do
    upload: str | None
    build: BuildRequest | None


class _Building(TypedDict, total=False):
    progress: str


class ArtifactResult(_Building):
    changed: bool
    record: ArtifactRecord | None  # null while the node does not have it
