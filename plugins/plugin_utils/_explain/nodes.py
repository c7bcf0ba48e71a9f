"""What a report knows of the nodes that a log names."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypedDict, TypeVar

from ...module_utils._base.finding import FindingRecord
from .._model.report import HostEntry
from .._model.validation import Malformed, validated
from .roster import canonical
from .rules import Rule

_Part = TypeVar("_Part")


# Each part is checked alone: another release's report may lack it, or hold it as a garbled node sent it.
class _System(TypedDict):
    hostname: str


class _Port(TypedDict):
    device: str
    active: bool | None
    state: str | None
    lid: int | None


class _Rdma(TypedDict):
    ports: list[_Port]


class _Gid(TypedDict):
    address: str


class _Variable(TypedDict, total=False):
    gids: dict[str, _Gid | None]


class _HostHealth(TypedDict):
    variables: dict[str, _Variable]


class _Network(TypedDict):
    addresses: list[str]


class _Networked(TypedDict):
    network: _Network


class _Gpu(TypedDict):
    index: int
    pci: str | None


class Confirmation(NamedTuple):
    host: str
    evidence: str
    remedy: str = ""


class Nodes:
    def __init__(self, hosts: Mapping[str, HostEntry]) -> None:
        self._hosts = hosts
        owners: dict[str, set[str]] = defaultdict(set)
        for name in hosts:
            for alias in self._aliases(name):
                owners[canonical(alias)].add(name)
        # Each subnet gives out the same LIDs, so one may be several nodes'.
        self._names = {alias: min(names) for alias, names in owners.items() if len(names) == 1}

    def _part(self, host: str, key: str, record: type[_Part]) -> _Part | None:
        facts: Mapping[str, object] = (self._hosts[host]["facts"] if host in self._hosts else None) or {}
        with contextlib.suppress(Malformed):
            return validated(record, facts.get(key))
        return None

    def _ports(self, host: str) -> list[_Port]:
        return rdma["ports"] if (rdma := self._part(host, "rdma", _Rdma)) else []

    def _aliases(self, host: str) -> Iterator[str]:
        system, health = self._part(host, "os", _System), self._part(host, "host_health", _HostHealth)
        for name in (host, *([system["hostname"]] if system else [])):
            yield from (name, _short(name))
        yield from (f"LID {port['lid']}" for port in self._ports(host) if port["lid"])
        if networked := self._part(host, "host_health", _Networked):
            yield from networked["network"]["addresses"]
        for variable in health["variables"].values() if health else ():
            yield from (gid["address"] for gid in variable.get("gids", {}).values() if gid)

    def name_of(self, alias: str) -> str | None:
        """The report's name for a host's name, address, GID or LID."""
        return alias if alias in self._hosts else self._names.get(canonical(alias)) or self._names.get(_short(alias))

    def gpu_at(self, host: str, slot: str) -> str:
        gpus = self._part(host, "gpus", list[_Gpu]) or []
        return next((str(gpu["index"]) for gpu in gpus if (gpu["pci"] or "").lower().startswith(slot)), "")

    def confirm(self, rule: Rule, host: str, nic: str) -> Confirmation | None:
        """What the report holds against the node, of the kinds that lead to the rule's line."""
        if host not in self._hosts:
            return None
        entry = self._hosts[host]
        found: list[FindingRecord] = [*entry["findings"], *(entry.get("hidden") or ()), *(entry.get("waived") or ())]
        for finding in sorted(found, key=lambda finding: bool(nic) and nic not in finding["evidence"]):
            if finding["id"] in rule.confirmed_by:
                said = ": ".join(filter(None, (finding["summary"], *finding["evidence"].splitlines()[:1])))
                return Confirmation(host, f"{host} has {finding['id']}: {said}", finding["remedy"])
        own = [port for port in self._ports(host) if port["device"] == nic]
        if "rail_without_link" in rule.confirmed_by and own and all(port["active"] is False for port in own):
            return Confirmation(host, f"{nic} of {host} is not active: its state is {own[0]['state']}")
        return None

    def live_ports(self, host: str) -> list[str]:
        return [port["device"] for port in self._ports(host) if port["active"]]


def _short(name: str) -> str:
    return name if re.fullmatch(r"[\d.]{1,15}", name) or ":" in name else name.partition(".")[0]
