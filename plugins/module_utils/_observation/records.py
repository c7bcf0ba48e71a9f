"""What a node answers to observe and to verify. Each component declares the type of its own part."""

from __future__ import annotations

from typing import Literal, TypedDict, final

from .._base.finding import Failure
from .._base.formats import AbsolutePath, Version
from .._base.owner import Owner
from .._facts.parts import Part
from .._facts.records import Busy, Distance, Facts
from .._kernel.records import KernelState
from .._probes.records import PeerProbe


class UndoneVersion(TypedDict):
    digest: str | None  # null for an upgrade that was rolled back before it had a receipt
    version: str


class _ReceiptExtras(TypedDict, total=False):
    undone: UndoneVersion
    previous: UndoneVersion
    inputs: dict[str, str]
    torch: str  # that it was built for


class ReceiptState(_ReceiptExtras):
    """The digest and the version are null in a damaged receipt."""

    digest: str | None
    version: str | None
    commits: dict[str, str]
    broken: str | None


class BasePython(TypedDict):
    executable: AbsolutePath
    version: Version


class _SourceContent(TypedDict, total=False):
    digest: str
    is_folder: bool
    error: str  # in place of the other two


class LocalSource(_SourceContent):
    owner: Owner | None


class _Shared(TypedDict, total=False):
    releases: dict[str, bool]  # the folders in a shared environment, and whether each is whole


class TargetObservation(_Shared):
    """Of where the Python-level components go: the host, or a container."""

    facts: Facts
    base_python: BasePython
    cxx: str | None
    environment_users: dict[str, str | None]
    too_old: list[str]
    sources: dict[str, LocalSource]
    toolkit_owner: Owner | None
    prefix_untrusted: str | None
    receipts: dict[str, ReceiptState]
    components: dict[str, object]


@final
class ContainerObservation(TargetObservation):
    id: str


class KnownGpu(TypedDict):
    index: int
    pci: str | None
    name: str | None
    arch: str | None
    nvlinks: int | None  # that were up


class KnownRail(TypedDict):
    device: str
    port: int
    pci: str | None
    driver: str | None
    link_layer: str | None
    rate_gbps: float | None
    gid_index: int | None
    gpu_distances: list[Distance | None] | None


class KnownHardware(TypedDict):
    gpus: list[KnownGpu]
    rails: list[KnownRail]


class HardwareMemory(TypedDict):
    known: KnownHardware | None
    damaged: bool


# "state" is a fault that other checks see for as long as it lasts. It is noted only for the part's history.
IncidentKind = Literal["gpu", "switch", "unknown_xid", "flap", "errors", "state"]


class Incident(TypedDict):
    place: str
    part: Part
    kind: IncidentKind
    cause: str  # such as Xid 79, or a counter's name
    detail: str
    time: float  # of the latest
    count: int
    state: Literal["open", "old", "closed"]  # old: of this boot, but past the time limit when it was first seen


class Incidents(TypedDict):
    parts: dict[str, Part]  # by place, also those that are gone
    incidents: list[Incident]
    unread: list[str]


class Applied(TypedDict):
    """The settings that the node was set up with."""

    values: dict[str, object]
    given: dict[str, list[str]]  # by component: the names of those whose values are not kept


class Home(TypedDict):
    """An environment that the node has receipts of."""

    python: str | None
    components: list[str]
    applied: Applied | None


class EnvironmentObservation(TargetObservation):
    identity: str | None  # the same for two paths to one Python
    moves_from: str | None  # the environment that has its receipts so far
    applied: Applied | None
    proofs: dict[str, object]
    waiting: dict[str, float]


class _SeenByEnvironment(TypedDict, total=False):
    """The controller adds these to a named environment's view of the node."""

    identity: str | None
    moves_from: str | None
    moving: list[str]  # the components whose receipts it takes over


class _Kept(_SeenByEnvironment, total=False):
    homes: dict[str, Home]  # by name; the one without a name is among them only if there are others, or are to be
    environments: dict[str, EnvironmentObservation]  # those that were asked for
    applied: Applied | None
    logbook: Incidents
    hardware: HardwareMemory
    proofs: dict[str, object]
    machine: str | None
    built: list[str]  # components


class Observation(TargetObservation, _Kept):
    container: ContainerObservation | Failure | None
    login_uid: int
    artifacts: list[str]
    waiting: dict[str, float]
    kernel: KernelState


class ModuleRequest(TypedDict):
    """What a job imports of one component."""

    name: str
    extensions: list[str]  # patterns, below the folder that has the package
    needs_gpu: bool  # its import uses one, so on a busy node only the extensions are loaded
    folder: str | None  # a part of the path that it must come from, if gpufabric installed it


class Loaded(TypedDict):
    """What the target Python loads in a login of the job's user."""

    user: str
    time: float  # of the import, which may be an earlier run's
    modules: dict[str, str]  # where each comes from
    not_imported: list[str]  # those whose extensions alone were loaded
    own: str  # gpufabric's prefix, with its links resolved
    libraries: list[str]  # the paths of NCCL, NVSHMEM and their like
    errors: dict[str, str]  # by module
    shadowed: dict[str, str]  # by module: the other copy, and what puts it first
    changes: list[str]  # since the last import that worked
    unknown: str | None  # why it could not be told


class Outlook(TypedDict):
    """Of what a pending step wants."""

    packages: list[str]  # that are missing or damaged
    absent: list[str]  # paths
    in_place: list[str]  # paths that are as wanted, pid files of daemons that run, and modules that are loaded


class _Peers(TypedDict, total=False):
    outlooks: dict[str, Outlook]
    peers: PeerProbe
    loaded: Loaded


class _Answer(_Peers):
    busy: Busy
    components: dict[str, object]


class _OfEnvironments(TypedDict, total=False):
    environments: dict[str, _Answer]


@final
class Probes(_Answer, _OfEnvironments):
    pass
