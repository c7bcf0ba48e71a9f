"""What the controller asks of a node for a rollback, an uninstall or a pruning, and what the node answers."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..._base.finding import FindingRecord
from ..._facts.records import Busy
from ..._receipts.records import Kind
from ..._runtime.records import ContextOptions, Diff
from ..._undo.records import ComponentOutcome


class _Preview(TypedDict, total=False):
    preview: bool  # as check mode


class LocalRequest(_Preview):
    context: ContextOptions  # without addresses, since this work fetches nothing
    build_dir: str


class Traits(TypedDict):
    """What a node must know of a component that may have no receipt there."""

    install: Kind
    in_container: bool  # where one is named
    changes_system: bool
    loads: list[str]


class TargetPython(TypedDict):
    site_packages: str
    torch: str | None


class _Beside(TypedDict, total=False):
    nothing_named: bool  # for any environment of the node
    going: dict[str, list[str]]  # by environment: the components that this run removes there first


class UndoRequest(LocalRequest, _Beside):
    operation: Literal["rollback", "uninstall"]
    components: list[str]  # in the order in which they are applied
    everything: bool  # that is not skipped; then what belongs to no one component goes too, if none stays
    stay: list[str]  # components that already have the version to which other nodes go back
    traits: dict[str, Traits]  # of all components
    python: TargetPython | None
    node_name: str
    keep_packages: bool
    leave: dict[str, str]  # shared environments that must not change, with the reason
    cached: list[str]  # for the host: its container's components, whose artifacts it keeps too


class PlaceAnswer(TypedDict):
    """Of the host, or of its container."""

    components: dict[str, ComponentOutcome]
    findings: list[FindingRecord]
    kept: dict[str, str]
    diff: list[Diff]
    shared: dict[str, tuple[str, list[str]]]  # by site-packages: its identity on the network, and its users
    candidates: list[str]  # for a rollback


class UndoAnswer(TypedDict):
    places: list[PlaceAnswer]
    busy: Busy | None  # in a preview


class PruneRequest(LocalRequest):
    component: str
    releases: bool  # whether installed versions may go, besides what was built
    spare: list[str]  # artifacts
    keep: int


class PruneAnswer(TypedDict):
    changed: bool
    diff: list[Diff]
