"""What the controller keeps of a test with real ranks, and what a node's agent answers."""

from __future__ import annotations

from typing import Literal, TypedDict

from ...._model.proof import RankTest
from ..tests import Options

Stage = Literal["alone", "pair", "retest", "whole", "bisect"]


class Network(TypedDict):
    """What the node's traffic should be able to use."""

    live_ports: list[str]
    gb_per_s: float  # of its rails together
    gpudirect: bool  # the kernel can give an adapter GPU memory
    near: bool  # a rail shares a PCIe switch with a GPU


class _Named(TypedDict, total=False):
    home: str  # of its environment, if that has a name


class Member(_Named):
    """A node as one test knows it."""

    test: RankTest
    kind: str  # only nodes of one kind meet, and are compared
    python: str
    user: str
    env: dict[str, str]
    gpus: dict[str, int]  # the index, by UUID
    gpu_count: int
    address: str | None
    container: list[str] | None  # its engine and its name
    slurm_name: str | None
    network: Network


class Admission(TypedDict):
    member: Member
    options: Options


class RankAnswer(TypedDict, total=False):
    """It has metrics or an error."""

    metrics: dict[str, float]
    error: str
    output: str  # of a rank that failed: the libraries' complaints, and its last lines
    failed_at: float  # absent if the rank was ended
    gpu: str
    transport: list[str]
    clues: list[str]


class NodeAnswer(TypedDict):
    ranks: list[RankAnswer]


class Cause(TypedDict):
    text: str
    remedy: str


class _Explained(TypedDict, total=False):
    cause: Cause  # of the error, if explain knows it


class Reading(_Explained):
    """One node's part in a group's result."""

    error: str | None
    figures: dict[str, dict[str, float]]  # by GPU in a test of each GPU, and otherwise under ""
    transport: list[str]
    clues: dict[str, list[str]]  # likewise


class Group(TypedDict):
    hosts: list[str]
    stage: Stage
    round: int


class Result(Group):
    readings: dict[str, Reading]
