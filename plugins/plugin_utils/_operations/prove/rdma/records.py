"""What the controller keeps between the steps of the fabric test."""

from __future__ import annotations

from typing import Literal, TypedDict

from .....module_utils._operations.prove.records import Command

Floor = Literal["link_fraction", "median_fraction"]


class Options(TypedDict):
    """The settings that begin with gpufabric_fabric_."""

    pairs: Literal["ring", "all"]
    devices: list[str]
    memory: Literal["auto", "gpu", "host"]
    link_fraction: float
    median_fraction: float
    seconds: int
    timeout: int
    perftest: str | None
    address: str | None
    port: int


class GpuMemory(Command):
    """What perftest needs to use a GPU's memory."""

    through_cpu: bool


class RailPort(TypedDict):
    name: str
    device: str
    port: int
    gid_index: int | None
    rate: int | None
    pcie_gbps: int | None
    software: bool
    gpu: GpuMemory | None
    why_host: str  # why a transfer that used host memory did so


class Member(TypedDict):
    """A node as the test knows it."""

    address: str
    program: str
    version: str
    tcp_port: int
    ports: dict[str, RailPort]  # by their place in the node, which is what makes a rail
    not_tested: list[str]


class Admission(TypedDict):
    member: Member
    options: Options
