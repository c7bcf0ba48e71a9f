"""report.json. docs/report.schema.json says the same to other programs, and a test keeps the two alike.

The schema stays 1: keys may be added, and none changes its meaning. An added key is optional, since older reports
lack it.
"""

from __future__ import annotations

from typing import Literal, TypedDict

from ...module_utils._base import homes
from ...module_utils._base.finding import FindingRecord, HostStatus
from ...module_utils._checks.settle import HiddenFinding, WaivedFinding
from ...module_utils._facts.records import Facts
from ...module_utils._probes.records import PeerProbe
from .forecast import HostPlan

SCHEMA: Literal[1] = 1
DEFAULT_ENVIRONMENT = homes.DEFAULT  # the name of a node's one Python environment
ComponentState = Literal["current", "applied", "pending", "deferred", "left_out", "refused", "failed"]
Memory = Literal["gpu", "host"]
End = Literal["client", "server"]
ENDS: tuple[End, End] = ("client", "server")


class _ComponentExtras(TypedDict, total=False):
    installed: str | None
    why: str  # this version, where gpufabric chose it


class ComponentEntry(_ComponentExtras):
    state: ComponentState
    version: str | None
    reason: str | None


class _SetAside(TypedDict, total=False):
    hidden: list[HiddenFinding] | None
    waived: list[WaivedFinding] | None


class HostVerdict(_SetAside):
    status: HostStatus
    findings: list[FindingRecord]


class _Outcome(TypedDict):
    test: str
    ok: bool
    transport: str | None
    metrics: dict[str, float]


class _ProofExtras(TypedDict, total=False):
    variant: str | None
    stage: str  # alone, pair, retest, whole or bisect; or kept, if it is from an earlier run
    round: int
    time: str


class Proof(_Outcome, _ProofExtras):
    """One group of nodes, in one test."""

    environment: str | None
    hosts: list[str]
    error: str | None


class _InEnvironment(TypedDict, total=False):
    environment: str  # if it has a name


class Proven(_Outcome, _InEnvironment):
    """A node's latest result in a test, from this run or an earlier one."""

    variant: str | None
    across_nodes: bool
    time: str


class LoadedEntry(TypedDict):
    """What the job's user got from an import."""

    ok: bool
    user: str
    time: str
    modules: dict[str, str]  # the file that each comes from
    libraries: list[str]


class _Imported(TypedDict, total=False):
    loaded: LoadedEntry


class EnvironmentEntry(_Imported):
    """Its components, findings and proofs are among the node's, with its name."""

    status: HostStatus
    python: str | None
    python_version: str | None
    torch: str | None


class _HostExtras(TypedDict, total=False):
    environments: dict[str, EnvironmentEntry]
    time: str  # this and the next are in fleet.json, and tell of the last run that had the node
    mode: str
    loaded: LoadedEntry
    proven: list[Proven]
    archs: list[str] | None
    builds: list[str]  # the components that the node was chosen to build
    plan: HostPlan  # in the mode check
    mesh_logins: dict[str, object]  # by peer: what the login found, or its `error`


class HostDetails(_HostExtras):
    """What is known of a node before its findings are weighed."""

    components: dict[str, ComponentEntry]
    not_tested: list[str]
    facts: Facts | None
    peer_access: PeerProbe | None


class EntryParts(_HostExtras, total=False):
    """What an operation or a probe adds to the details."""

    components: dict[str, ComponentEntry]
    not_tested: list[str]
    facts: Facts | None


class HostEntry(HostVerdict, HostDetails):
    pass


class _ScopeExtras(TypedDict, total=False):
    expected: int | None
    reason: str | None  # why it is not known to be whole


class FleetScope(_ScopeExtras):
    whole: bool
    nodes: int


class DriftValue(TypedDict):
    value: str | None
    hosts: list[str]
    odd: bool


class Drift(TypedDict):
    """A property in which like nodes differ. The commonest value comes first."""

    group: str
    property: str
    values: list[DriftValue]


class Change(TypedDict):
    subject: str
    before: str | None
    after: str | None
    hosts: list[str]


class Changes(TypedDict):
    since: str
    items: list[Change]


class PlannedTransfer(TypedDict):
    """On one rail, the client writes to the server."""

    round: int
    rail: int
    client: str
    client_port: str
    server: str
    server_port: str
    memory: Memory
    retest: bool


class _Advisory(TypedDict, total=False):
    advisory: bool  # it missed only floors that are defaults


class Transfer(PlannedTransfer, _Advisory):
    gbps: float | None
    error: str | None
    floor_gbps: float | None
    ok: bool


def key_of_part(environment: str | None, name: str) -> str:
    """How a report names a component or a test of a named environment."""
    return f"{environment}/{name}" if environment else name


def port_at(transfer: PlannedTransfer, end: End) -> str:
    return transfer["client_port"] if end == "client" else transfer["server_port"]


class FabricSection(TypedDict):
    rounds: int
    median_gbps: float | None
    pairs: list[Transfer]


class _Sections(TypedDict, total=False):
    scope: FleetScope | None
    drift: list[Drift] | None
    changes: Changes | None
    fabric: FabricSection | None
    proofs: list[Proof] | None


class Report(_Sections):
    schema: Literal[1]
    ok: bool
    mode: str
    time: str
    counts: dict[HostStatus, int]
    hosts: dict[str, HostEntry]
