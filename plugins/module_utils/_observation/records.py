"""What a node answers to observe and to verify. Each component declares the type of its own part."""

from __future__ import annotations

from typing import TypedDict, final

from .._base.finding import Failure
from .._base.formats import AbsolutePath, Version
from .._base.owner import Owner
from .._facts.records import Busy, Facts
from .._kernel.records import KernelState
from .._probes.records import PeerProbe


class UndoneVersion(TypedDict):
    digest: str | None  # null for an upgrade that was rolled back before it had a receipt
    version: str


class _ReceiptExtras(TypedDict, total=False):
    undone: UndoneVersion
    previous: UndoneVersion
    inputs: dict[str, str]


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


class TargetObservation(TypedDict):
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


class _Kept(TypedDict, total=False):
    proofs: dict[str, object]


class Observation(TargetObservation, _Kept):
    container: ContainerObservation | Failure | None
    login_uid: int
    artifacts: list[str]
    waiting: dict[str, float]
    kernel: KernelState


class _Peers(TypedDict, total=False):
    peers: PeerProbe


@final
class Probes(_Peers):
    busy: Busy
    components: dict[str, object]
