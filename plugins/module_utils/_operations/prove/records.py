"""What the controller and a node tell each other in a test with real traffic."""

from __future__ import annotations

from typing import TypedDict, final

from ..._base.formats import Annotated, Form

Program = Annotated[str, Form("a program's absolute path", r"/[^\x00-\x1f]{1,500}")]
SlurmName = Annotated[str, Form("a node's name in Slurm", r"\w[\w.-]{0,99}")]


@final
class Perftest(TypedDict):
    program: Program
    version: str
    flags: list[str]  # the --use_ options that this build knows


@final
class NoPerftest(TypedDict):
    error: str


class MemoryPath(TypedDict):
    """How an RDMA device reaches memory."""

    pcie_gbps: int | None
    data_direct_gpu: str | None


class Survey(TypedDict):
    address: str | None
    software_devices: list[str]
    perftest: Perftest | NoPerftest
    paths: dict[str, MemoryPath]  # by device


class RankSurvey(TypedDict):
    address: str | None
    user: str | None  # whose job it is
    refusal: str | None  # why that user cannot be used
    engine: Program | None  # of the container
    slurm_name: SlurmName | None
    slurm_error: str | None


class Command(TypedDict):
    argv: list[str]
    env: dict[str, str]


class _Placement(TypedDict, total=False):
    near: str  # the device on whose CPUs it runs
    listens: int  # a server's TCP port
    binds: int  # a TCP port that it will need later
    user: str  # who runs it
    stdin: str


class Job(Command, _Placement):
    timeout: int


class Started(TypedDict, total=False):
    """One of these."""

    ready: list[str]  # the servers that listen, or all the clients
    busy: list[str]  # why the node started nothing
    taken: list[int]  # the TCP ports that something else listens on


class JobResult(TypedDict):
    rc: int | None  # null if it was still running
    stdout: str
    stderr: str


class Finished(TypedDict):
    outcomes: dict[str, JobResult] | None  # null if the batch's lifetime ran out first
