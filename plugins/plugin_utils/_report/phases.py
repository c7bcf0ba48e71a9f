"""What a person at a terminal is told while a playbook runs."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ...module_utils._base.finding import Finding
from ...module_utils._base.homes import DEFAULT
from .._config.text import printable
from .._model.turn import Turn

_NO_PHASE = ("include_tasks", "include_role", "meta", "conclude", "record_failure", "prove_step")
_VERBS = {"supply": "Wait for the build of", "prepare": "Prepare", "clear": "Clear away the"}


class Phases:
    """Each method gives the lines to print."""

    def __init__(self, dry_run: bool) -> None:
        self._dry_run, self._started, self._phase = dry_run, time.monotonic(), ""
        self._causes: set[tuple[str, str]] = set()

    def begin(self, task: str, action: str, turn: Turn | None) -> list[str]:
        phase = _phase_of(turn, self._dry_run) if turn else task
        return [] if action in _NO_PHASE or phase == self._phase else self._enter(phase)

    def _enter(self, phase: str) -> list[str]:
        self._phase = phase
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        return [printable(f"{minutes:3}:{seconds:02}  {phase}")]

    def told(self, action: str, result: Mapping[str, object]) -> list[str]:
        if action == "debug":
            return ["", *_lines(result.get("msg"))]
        if action == "prove_plan" and result.get("pairs"):
            return self._enter(f"Run a round of the test {result['test']}")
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


def _phase_of(turn: Turn, dry_run: bool) -> str:
    where = "" if turn["environment"] == DEFAULT else f" in {turn['environment']}"
    verb = "Look at" if dry_run else _VERBS.get(turn["stage"], "Set up")
    return f"{verb} {turn['component']}{where}"


def _lines(message: object) -> list[str]:
    lines = message if isinstance(message, list) else str(message or "").splitlines()
    return [printable(str(line)) for line in lines]
