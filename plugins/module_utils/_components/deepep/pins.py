"""The form of DeepEP's pins.yml, which the controller reads and passes on."""

from __future__ import annotations

from typing import TypedDict


class BuildNeeds(TypedDict, total=False):
    nvcc: bool
    cxx_standard: int
    headers: list[str]
    libraries: list[str]


class Preset(TypedDict, total=False):
    """The rules of a generation. A commit or a wheel has only those in which it differs."""

    name: str
    preset: str  # the generation of a commit or wheel
    version: str
    first_version: str
    libraries: list[str]
    nvshmem: str  # a specifier
    nccl: str  # this and the next four are the oldest that work
    cuda: str
    torch: str
    python: str
    kernel: str
    compiles_at_run_time: bool
    cpu_timeout: int
    cpu_timeout_macro: list[str]  # the file and the name
    requirements: list[str]
    lacks: list[str]
    build: BuildNeeds
    never_has: dict[str, str]  # a file, and the generations that do have it


class _ConsumerExtras(TypedDict, total=False):
    calls_on_grace_blackwell: dict[str, str]
    prefers: dict[str, str]


class KnownConsumer(_ConsumerExtras):
    """Each value is a specifier of the consumer's versions."""

    title: str
    calls: dict[str, str]


class Pins(TypedDict):
    repo: str
    distributions: list[str]
    archs: list[str]
    requirements: dict[str, str]
    upstream_cpu_timeout: int
    nvshmem_reordered: str
    presets: dict[str, Preset]
    commits: dict[str, Preset]
    wheel_versions: dict[str, dict[str, Preset]]
    wheels_torch: dict[str, str]
    wheels_cuda: int
    consumers: dict[str, KnownConsumer]
