"""Check a report that comes from a file. Behind this, the summary, the outputs and compare rely on its type.

The first release stored a node's facts and probes as the node sent them, even if they were garbled, and other releases
know other facts. So those parts cannot spoil a report: they are checked only for what is shown of them, and a part that
fails counts as not read. The records here name what is shown, and a test renders a report that has nothing else.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TypedDict, cast

from ...module_utils._facts.records import Facts
from ...module_utils._probes.records import Link, PeerProbe, Status
from .._model.report import Report
from .._model.validation import Malformed, validated

_NOT_RUN = {"status": "not_tested", "detail": None}
_ABSENT_PROBES = {"driver": _NOT_RUN, "ipc": _NOT_RUN}
_FROM_RECEIPTS = ("version", "installed", "reason")


class _Versioned(TypedDict):
    version: str | None


class _Named(TypedDict):
    name: str | None


class _System(_Versioned):
    id: str | None
    kernel: str | None


class _Gpu(_Named):
    arch: str | None


class _Toolkit(_Versioned):
    kind: str


class _Python(_Versioned):
    executable: str
    torch: _Versioned | None


class _Firmware(TypedDict, total=False):
    firmware: str | None


class _Port(_Firmware):
    device: str
    active: bool | None
    management: bool | None
    link_layer: str | None
    rate_gbps: float | None


class _Rdma(TypedDict):
    ports: list[_Port]


class _Container(TypedDict, total=False):
    container: _Named | None


class ShownFacts(_Container):
    os: _System
    gpus: list[_Gpu]
    driver: _Versioned | None
    toolkit: _Toolkit | None
    python: _Python | None
    rdma: _Rdma
    unknown: dict[str, object]


class _Outcome(TypedDict):
    status: Status
    detail: str | None


class _GpuPair(TypedDict):
    source: int
    target: int
    link: Link | None
    status: Status
    gb_per_s: float | None


class ShownPeerProbe(TypedDict):
    driver: _Outcome
    ipc: _Outcome
    pairs: list[_GpuPair]


def checked(data: object) -> Report:
    """The report as it can be shown; data is left as it is. Raises Malformed."""
    if not isinstance(data, dict) or not isinstance(hosts := data.get("hosts"), dict):
        return validated(Report, data)
    report = validated(Report, {**data, "hosts": {name: _own_part(host) for name, host in hosts.items()}})
    try:
        epoch_seconds(report["time"])
    except ValueError:
        raise Malformed(f"is {report['time']!a:.60}, and should be a time in ISO 8601", "time") from None
    for name, entry in report["hosts"].items():
        facts, peers, logins = (hosts[name].get(key) for key in ("facts", "peer_access", "mesh_logins"))
        peers = {**_ABSENT_PROBES, **peers} if isinstance(peers, dict) else None
        entry["facts"] = cast(Facts, facts) if _fits(ShownFacts, facts) else None
        entry["peer_access"] = cast(PeerProbe, peers) if _fits(ShownPeerProbe, peers) else None
        entry["mesh_logins"] = logins if isinstance(logins, dict) else {}
    return report


def epoch_seconds(time: str) -> float:
    return datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp()  # Python 3.10 does not read the Z


def _own_part(host: object) -> object:
    """A host's entry without what the node wrote."""
    if not isinstance(host, dict):
        return host
    own: dict[str, object] = {**host, "facts": None, "peer_access": None, "mesh_logins": {}}
    if isinstance(components := host.get("components"), dict):
        own["components"] = {
            name: _as_text(entry) if isinstance(entry, dict) else entry for name, entry in components.items()
        }
    return own


def _as_text(component: Mapping[str, object]) -> dict[str, object]:
    """The first release copied these from a node's receipt, whatever they were."""
    return {**component, **{key: str(component[key]) for key in _FROM_RECEIPTS if component.get(key) is not None}}


def _fits(record: type[object], value: object) -> bool:
    try:
        validated(record, value)
    except Malformed:
        return False
    return True
