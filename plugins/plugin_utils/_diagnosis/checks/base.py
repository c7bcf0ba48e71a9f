"""What a check is. Each is a pure function that yields a line of evidence for every fault that it sees."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ....module_utils._base.finding import LONGEST_TEXT, Finding


@dataclass(frozen=True)
class Subject:
    """One node, as the checks see it."""

    name: str
    settings: dict[str, Any]
    seen: dict[str, Any]  # the answer of the observe module
    probes: dict[str, Any] = field(default_factory=dict)  # the answer of the verify module
    components: dict[str, Any] = field(default_factory=dict)  # as in the report
    now: float = 0  # seconds since the epoch

    @property
    def facts(self) -> dict[str, Any]:
        return self.seen["facts"]

    @property
    def data_ports(self) -> list[dict[str, Any]]:
        return [port for port in self.facts["rdma"]["ports"] if not port["management"]]

    @property
    def active_ports(self) -> list[dict[str, Any]]:
        return [port for port in self.data_ports if port["active"]]


NodeLook = Callable[[Subject], Iterable[str]]
FleetLook = Callable[[Sequence[Subject]], Iterable[tuple[str, str]]]  # yields a node's name and the evidence


@dataclass(frozen=True)
class Check:
    id: str
    severity: str
    summary: str
    remedy: str
    hides: tuple[str, ...]  # the ids of its consequences
    on_node: NodeLook | None = None
    on_fleet: FleetLook | None = None

    def finding(self, evidence: Iterable[str]) -> Finding:
        return Finding(self.id, self.severity, self.summary, "\n".join(evidence)[:LONGEST_TEXT], self.remedy)


CHECKS: dict[str, Check] = {}


def check(
    check_id: str, severity: str, summary: str, remedy: str, hides: Sequence[str] = ()
) -> Callable[[NodeLook], NodeLook]:
    def register(look: NodeLook) -> NodeLook:
        _add(Check(check_id, severity, summary, remedy, tuple(hides), on_node=look))
        return look

    return register


def fleet_check(
    check_id: str, severity: str, summary: str, remedy: str, hides: Sequence[str] = ()
) -> Callable[[FleetLook], FleetLook]:
    def register(look: FleetLook) -> FleetLook:
        _add(Check(check_id, severity, summary, remedy, tuple(hides), on_fleet=look))
        return look

    return register


def declare(check_id: str, severity: str, summary: str, remedy: str, hides: Sequence[str] = ()) -> None:
    """List a finding that the plan or a probe makes, so that it is documented and can hide others."""
    _add(Check(check_id, severity, summary, remedy, tuple(hides)))


def _add(new: Check) -> None:
    if CHECKS.setdefault(new.id, new) is not new:
        raise ValueError(f"two checks have the id {new.id}")
