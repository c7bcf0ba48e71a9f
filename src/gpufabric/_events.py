"""ansible-runner's events: progress for the caller, and what the run came to."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ._errors import Error, InventoryError, RunError, SettingError, StartError
from ._report import Report, checked
from ._stack.plugins.module_utils._base.secrets import mask
from ._stack.plugins.plugin_utils._report.build import statistics, timestamp
from ._stack.plugins.plugin_utils._report.build_news import read_build_news

Kind = Literal["started", "ok", "changed", "skipped", "failed", "unreachable", "diff", "warning", "building"]
_KINDS: dict[str, Kind] = {
    "runner_on_start": "started",
    "runner_on_ok": "ok",
    "runner_on_skipped": "skipped",
    "runner_on_failed": "failed",
    "runner_on_unreachable": "unreachable",
    "runner_on_file_diff": "diff",
}
_REPORTS = ("report", "undo_report")
_FOR_THE_FLEET = ("guard", "plan", "plan_reboots", "prove_plan", "bundle_plan", "undo_plan", *_REPORTS, "debug")
_BEFORE_CHANGES = ("guard", "observe", "plan", "bundle_plan")
_CAUSES: dict[str, type[StartError]] = {"inventory": InventoryError, "setting": SettingError}  # as guard gives them
# Ansible's own errors come only as text.
_ABOUT_THE_INVENTORY = re.compile(r"\b(inventory|hostfile|host pattern)\b", re.IGNORECASE)
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\r")


@dataclass(frozen=True)
class Event:
    """`host` is None for a step of the whole fleet. Only the report says whether a node is well."""

    kind: Kind
    host: str | None
    task: str
    message: str = ""
    dry_run: bool = False
    would: str = ""  # in a dry run, what a `changed` step would do


class Outcome:
    def __init__(self, private: Path, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self.exit_code: int | None = None
        self.ran_a_task = False
        self._private, self._began = private, timestamp()
        self._started = False  # whether a step that may change a node has begun
        self._refusal: StartError | None = None
        self._report: Report | Error | None = None
        self._printed: list[str] = []
        self._complaints: deque[str] = deque(maxlen=20)

    def note(self, raw: Mapping[str, Any]) -> Event | None:
        data, text = raw.get("event_data") or {}, mask(_ESCAPES.sub("", raw.get("stdout") or "")).strip()
        if raw["event"] == "verbose" and (news := read_build_news(text)):
            return Event("building", news.host, news.artifact.rpartition("-")[0], news.text)
        if raw["event"] in ("error", "warning", "system_warning", "verbose") and text:
            self._complaints.append(text)
            return Event("warning", None, "", text) if raw["event"].endswith("warning") else None
        if not (kind := _KINDS.get(raw["event"])):
            return None
        action, result = str(data.get("task_action")).rpartition(".")[2], data.get("res") or {}
        self.ran_a_task = True
        self._started |= action not in _BEFORE_CHANGES
        message = text if kind == "diff" else ""
        if kind in ("failed", "unreachable"):
            message = mask("\n".join(_lines(result.get("msg", ""))))
            self._complaints.append(f"{data['host']}: {message}")
            if message and not self._started:
                self._refusal = _refusal(action, result.get("cause"), message)
        elif kind == "ok":
            self._note_result(action, result)
            kind = "changed" if result.get("changed") else kind
            if action == "plan" and (undoing := result.get("rollbacks_undone")):
                kind, message = "warning", "\n".join(undoing)
        host = None if action in _FOR_THE_FLEET else data.get("host")
        would = _would(result) if self._dry_run and kind == "changed" else ""
        return Event(kind, host, data.get("task", ""), message, self._dry_run, would)

    def _note_result(self, action: str, result: Mapping[str, Any]) -> None:
        if action == "debug":
            self._printed = _lines(result.get("msg", []))
        elif action == "snapshot":
            self._printed.append(result["path"])
        elif action in _REPORTS:
            try:
                self._report = self._read_report(result)
            except Error as error:
                self._report = RunError(f"the run ended, but {error}")

    def _read_report(self, result: Mapping[str, Any]) -> Report:
        """The file is only trusted if it agrees with what this very run has published."""
        report = Report.load(result["path"])
        published = result["ansible_stats"]["data"]["gpufabric_report"]
        if statistics(checked(report)) != published or report.data["time"] < self._began:
            raise Error(f"another run has replaced {report.path}. Give each run its own gpufabric_report_dir.")
        if Path(result["path"]).is_relative_to(self._private):
            report.path = None
        return report

    def report(self) -> Report:
        if not isinstance(self._report, Report):
            raise self._report or self._failure()
        refused = [found for found in self._report.findings if found.id == "bad_setting"]
        if refused and not any(host.facts for host in self._report.hosts.values()):
            raise SettingError(refused[0].evidence or refused[0].summary)
        return self._report

    def lines(self) -> list[str]:
        """The last message of a playbook that has no report."""
        if self.exit_code != 0:
            raise self._failure()
        return self._printed

    def _failure(self) -> Error:
        said = str(self._refusal or "\n".join(self._complaints))
        if self._started or self.exit_code is None or self.exit_code > 128:
            return RunError(f"the run did not reach its end (exit status {self.exit_code})\n{said}".strip())
        if self._refusal:
            return self._refusal
        if _ABOUT_THE_INVENTORY.search(said):
            return InventoryError(said)
        return StartError(said or "ansible-playbook ran no task")


def _refusal(action: str, cause: str | None, message: str) -> StartError:
    if cause in _CAUSES:
        return _CAUSES[cause](message)
    from_ansible = action == "guard"  # which names the cause of all its own refusals
    return InventoryError(message) if from_ansible and _ABOUT_THE_INVENTORY.search(message) else SettingError(message)


def _would(result: Mapping[str, object]) -> str:
    if packages := [name for key in ("installed", "reinstalled") for name in _items(result.get(key))]:
        return mask(f"would install {', '.join(map(str, packages))}")
    subjects = [one.get("after_header") for one in _items(result.get("diff")) if isinstance(one, dict)]
    return mask(f"would change {', '.join(dict.fromkeys(map(str, filter(None, subjects))))}").strip()


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _lines(message: object) -> list[str]:
    return [str(line) for line in message] if isinstance(message, list) else str(message).splitlines()
