"""What a person at a terminal is told while a playbook runs."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ...module_utils._base.finding import Finding
from ...module_utils._base.homes import DEFAULT
from .._model.turn import Turn
from .summary import printable

_NO_PHASE = ("include_tasks", "include_role", "meta", "conclude", "record_failure")


class Phases:
    """Each method gives the lines to print."""

    def __init__(self) -> None:
        self._started, self._phase = time.monotonic(), ""
        self._causes: set[tuple[str, str]] = set()

    def begin(self, task: str, action: str, turn: Turn | None) -> list[str]:
        phase = _phase_of(turn) if turn else task
        if action in _NO_PHASE or phase == self._phase:
            return []
        self._phase = phase
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        return [printable(f"{minutes:3}:{seconds:02}  {phase}")]

    def told(self, action: str, result: Mapping[str, object]) -> list[str]:
        if action == "debug":
            return ["", *_lines(result.get("msg"))]
        if action == "snapshot":
            return _lines(result.get("path"))
        parts = ("problems", "work", "rollbacks_undone") if result.get("_ansible_verbose_always") else ()
        return [f"        {line}".rstrip() for part in parts for line in _lines(result.get(part))]

    def failure(self, host: str, action: str, result: Mapping[str, object]) -> list[str] | None:
        """None where only Ansible can say what happened. A cause is told once; the summary names all its nodes."""
        if action == "conclude":
            return []
        if action in ("debug", "guard"):
            return ["", *_lines(result.get("msg"))]
        if not isinstance(told := result.get("finding"), dict):
            return None
        finding = Finding.from_node(told)
        if (self._phase, finding.summary) in self._causes:
            return []
        self._causes.add((self._phase, finding.summary))
        details = (f"          {line}" for text in (finding.evidence, finding.remedy) for line in _lines(text))
        return [printable(f"        {host}: {finding.summary}"), *details]


def _phase_of(turn: Turn) -> str:
    where = "" if turn["environment"] == DEFAULT else f" in {turn['environment']}"
    verb = {"supply": "Wait for the build of", "clear": "Clear away the"}.get(turn["stage"], "Set up")
    return f"{verb} {turn['component']}{where}"


def _lines(message: object) -> list[str]:
    lines = message if isinstance(message, list) else str(message or "").splitlines()
    return [printable(str(line)) for line in lines]
