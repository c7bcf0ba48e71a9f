"""A typed view of report.json. All judging and rendering is the collection's."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import jmespath

from ._errors import Error
from ._stack.plugins.plugin_utils._config.settings import SettingError, nearest
from ._stack.plugins.plugin_utils._model import report as records
from ._stack.plugins.plugin_utils._report.compare import compare
from ._stack.plugins.plugin_utils._report.files import intact, read_report
from ._stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from ._stack.plugins.plugin_utils._report.summary import summarize

FORMATS = ("summary", *RENDERERS)
Status = Literal["ready", "degraded", "reboot_required", "deferred", "failed", "unreachable"]


@dataclass(frozen=True)
class Finding:
    host: str
    id: str
    severity: Literal["error", "warning", "info"]
    summary: str
    evidence: str
    remedy: str


@dataclass(frozen=True)
class Component:
    state: Literal["current", "applied", "pending", "deferred", "left_out", "refused", "failed"]
    version: str | None
    installed: str | None
    reason: str | None
    why: str = ""  # this version, where gpufabric chose it


@dataclass(frozen=True)
class Host:
    name: str
    status: Status
    findings: list[Finding]
    components: dict[str, Component]
    builds: list[str]
    not_tested: list[str]
    facts: dict[str, Any] | None = field(repr=False)


@dataclass(frozen=True)
class Change:
    subject: str
    before: str | None
    after: str | None
    hosts: list[str]


class Report:
    """`data` is the whole of report.json, and `path` is that file if it was kept."""

    def __init__(self, data: dict[str, Any], path: Path | None = None) -> None:
        self.data, self.path = data, path
        report = checked(self)
        self.ok: bool = report["ok"]
        self.mode: str = report["mode"]
        self.counts: dict[Status, int] = dict(report["counts"])
        self.hosts: dict[str, Host] = {
            name: _host(name, entry, data["hosts"][name].get("facts")) for name, entry in report["hosts"].items()
        }
        self.findings: list[Finding] = [finding for host in self.hosts.values() for finding in host.findings]

    def __repr__(self) -> str:
        return f"Report(ok={self.ok}, mode={self.mode!r}, counts={self.counts})"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        """Read a report.json, or the one in a folder."""
        file = Path(path, "report.json") if os.path.isdir(path) else Path(path)
        try:
            return cls(read_report(file), file)
        except SettingError as error:
            raise Error(str(error)) from None

    def query(self, expression: str) -> Any:
        """Evaluate a JMESPath expression over `data`."""
        try:
            return jmespath.search(expression, self.data)
        except (ValueError, TypeError, RecursionError) as error:
            raise Error(f"the query cannot be evaluated: {error}") from None

    def render(self, format: str = "summary") -> str:
        """As summary, html, prometheus or junit."""
        if format not in FORMATS:
            raise Error(f"there is no format {format}: {nearest(format, FORMATS)}")
        if format in RENDERERS:
            return RENDERERS[format](checked(self))
        return "\n".join(summarize(checked(self))).strip() + "\n"

    def changes_since(self, earlier: Report) -> list[Change]:
        return [Change(**item) for item in compare(checked(earlier), checked(self))["items"]]


def checked(report: Report) -> records.Report:
    """Of `data` as it is now, since the caller may have changed it."""
    try:
        return intact(report.data, report.path)
    except SettingError as error:
        raise Error(str(error)) from None


def _host(name: str, entry: records.HostEntry, facts: dict[str, Any] | None) -> Host:
    findings = [
        Finding(name, found["id"], found["severity"], found["summary"], found["evidence"], found["remedy"])
        for found in entry["findings"]
    ]
    components = {
        component: Component(held["state"], held["version"], held.get("installed"), held["reason"], held.get("why", ""))
        for component, held in entry["components"].items()
    }
    builds = entry.get("builds", [])
    return Host(name, entry["status"], findings, components, builds, entry["not_tested"], facts)
