"""A test with real ranks, and what a node is told and keeps of it."""

from __future__ import annotations

from typing import Literal, TypedDict

from ...module_utils._base.finding import FindingRecord
from .report import Proven, key_of_part

RDMA = "rdma"  # the fabric test, which has no ranks
# Where the program has run against the real library. Elsewhere its failure may be its own, so it only warns.
Tried = Literal["nowhere", "alone", "everywhere"]


class _Rules(TypedDict, total=False):
    variant: str  # where a test has several programs
    per_gpu: bool  # each rank has a figure of its own
    compared: list[Literal["alone", "pair"]]  # where its figures are steady enough to judge a node by
    uses_rails: bool  # between nodes it should reach their rate, and use GPUDirect
    moves_a_buffer: bool  # its transport says from which memory, and should be RDMA between nodes
    most_nodes: int  # in one group


class RankTest(_Rules):
    name: str  # as in gpufabric_prove_tests
    program: str  # the file, below roles/
    function: str
    ranks: int  # on each node
    tried: Tried


def label_of(name: str, variant: str | None) -> str:
    return f"{name} {variant}" if variant else name


class Verdict(Proven):
    """What one test says of one node, alone or among others."""

    findings: list[FindingRecord]


class KeptProof(Verdict):
    """As the node stores it."""

    covers: dict[str, str]


def key_of(verdict: Proven) -> str:
    """A node that passes alone is not thereby cleared of a failure among others."""
    label = key_of_part(verdict.get("environment"), label_of(verdict["test"], verdict["variant"]))
    return f"{label} {'across nodes' if verdict['across_nodes'] else 'alone'}"


class NodeResult(TypedDict):
    """What this run's tests say of one node."""

    findings: list[FindingRecord]
    not_tested: list[str]


class Tested(NodeResult):
    tests: list[str]  # that the run was to try, whether or not it could
    proofs: dict[str, KeptProof]  # by key_of
