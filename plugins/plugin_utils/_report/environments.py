"""A node's entry takes in those of its named environments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

from ...module_utils._base.finding import SEVERITIES, STATUSES, FindingRecord
from .._model.forecast import HostPlan
from .._model.node import torch_version
from .._model.report import EnvironmentEntry, HostEntry, key_of_part

_Finding = TypeVar("_Finding", bound=FindingRecord)
_Part = TypeVar("_Part")


def take_in(host: HostEntry, environments: Mapping[str, HostEntry]) -> None:
    """What an environment finds of the node itself is told once, and without its name."""
    of_node = {_sense(one) for one in (*host["findings"], *(host.get("hidden") or ()), *(host.get("waived") or ()))}
    untested, expected = (
        set(host["not_tested"]),
        set(map(_sense, host["plan"]["new_findings"] if "plan" in host else ())),
    )
    host["environments"] = {name: _described(own) for name, own in environments.items()}
    for name, own in environments.items():
        host["status"] = min(host["status"], own["status"], key=STATUSES.index)
        host["findings"] += _named(name, own["findings"], of_node)
        host["hidden"] = [*(host.get("hidden") or ()), *_named(name, own.get("hidden") or (), of_node)]
        host["waived"] = [*(host.get("waived") or ()), *_named(name, own.get("waived") or (), of_node)]
        host["components"].update(_keyed(name, own["components"]))
        host["not_tested"] += [f"{name}: {text}" for text in own["not_tested"] if text not in untested]
        for proven in own.get("proven", ()):
            host.setdefault("proven", []).append({**proven, "environment": name})
        host["builds"] = [*host.get("builds", ()), *(key_of_part(name, one) for one in own.get("builds", ()))]
        if "plan" in host and "plan" in own:
            _add_plan(host["plan"], name, own["plan"], expected)
    host["findings"].sort(key=lambda finding: SEVERITIES.index(finding["severity"]))


def _sense(finding: FindingRecord) -> tuple[str, str, str]:
    return finding["id"], finding["summary"], finding["evidence"]


def _named(name: str, findings: Iterable[_Finding], of_node: set[tuple[str, str, str]]) -> list[_Finding]:
    own = (finding for finding in findings if _sense(finding) not in of_node)
    return [cast(_Finding, {**finding, "summary": f"{name}: {finding['summary']}"}) for finding in own]


def _keyed(name: str, parts: Mapping[str, _Part]) -> dict[str, _Part]:
    return {key_of_part(name, key): part for key, part in parts.items()}


def _described(own: HostEntry) -> EnvironmentEntry:
    python = own["facts"]["python"] if own["facts"] else None
    entry = EnvironmentEntry(
        status=own["status"],
        python=python["executable"] if python else None,
        python_version=python["version"] if python else None,
        torch=torch_version(python),
    )
    return {**entry, "loaded": own["loaded"]} if "loaded" in own else entry


def _add_plan(plan: HostPlan, name: str, own: HostPlan, expected: set[tuple[str, str, str]]) -> None:
    plan["steps"].update(_keyed(name, own["steps"]))
    plan["builds"].update(_keyed(name, own["builds"]))
    plan["new_findings"] += _named(name, own["new_findings"], expected)
    plan["cleared_findings"] = sorted({*plan["cleared_findings"], *own["cleared_findings"]})
    plan["jobs"] = "wait" if own["jobs"] == "wait" else plan["jobs"]
