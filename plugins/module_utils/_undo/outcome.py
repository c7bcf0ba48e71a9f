"""What a rollback, an uninstall or a pruning did, or would do in check mode."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Callable

from .._base.as_user import as_user, drop_foreign_bytecode
from .._base.files import locked, remove
from .._base.finding import FindingRecord
from .._base.owner import controlling_user
from .._base.problem import Problem
from .._runtime.changes import Changes
from .._runtime.context import Context
from .._runtime.records import Diff
from .records import ComponentOutcome, State

SCRATCH = (".stage", ".replaced", ".current.new", ".previous.new", ".lock")


class Outcome(Changes):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.components: dict[str, ComponentOutcome] = {}
        self.findings: list[FindingRecord] = []
        self.kept: dict[str, str] = {}  # what stays, and why
        self.gone: set[str] = set()

    @property
    def diffs(self) -> list[Diff]:
        return self._diffs

    @property
    def count(self) -> int:
        return len(self._diffs)

    def settle(self, name: str, state: State, reason: str, installed: str | None, version: str | None = None) -> None:
        state = "pending" if state == "applied" and self.context.check_mode else state
        self.components[name] = {"state": state, "version": version, "installed": installed, "reason": reason}

    def fail(self, name: str, problem: Problem, installed: str | None, state: State = "failed") -> None:
        self.findings.append(problem.finding.record())
        self.settle(name, "deferred" if problem.finding.id == "deferred" else state, str(problem), installed)

    def discard(self, *paths: Path) -> None:
        for path in paths:
            if os.path.lexists(path) and str(path) not in self.gone:
                self.gone.add(str(path))
                if self.note(path, f"{path}\n", ""):
                    remove(path)

    def discard_tree(self, folder: Path) -> None:
        """Out of the way first: half a folder has lost what marks it as ours."""
        self.gone.add(str(folder))
        if self.note(folder, f"{folder}\n", ""):
            aside = folder.with_name(".replaced")
            self._clear(aside)
            folder.rename(aside)
            self._clear(aside)

    def _clear(self, aside: Path) -> None:
        """What cannot be deleted must not stop this run, and every later one."""
        try:
            remove(aside)
        except PermissionError:
            left = tempfile.mkdtemp(prefix=".left-", dir=aside.parent)
            aside.rename(left)
            self.kept[left] = "another user has written files in it"

    def tidy(self, *folders: Path) -> None:
        """Remove those that are empty."""
        for folder in () if self.context.check_mode else folders:
            with contextlib.suppress(OSError):
                folder.rmdir()

    def as_owner(self, path: Path, work: Callable[[Outcome], None], imported: Path | None = None) -> None:
        """Do the work as the user whose path that is. imported is a folder of modules that it may remove."""
        if imported and not self.context.check_mode:
            drop_foreign_bytecode(imported)

        def apart() -> tuple[list[Diff], dict[str, str]]:
            theirs = Outcome(self.context)
            work(theirs)
            return theirs.diffs, theirs.kept

        diffs, kept = as_user(controlling_user(str(path)), apart)
        self._diffs += diffs
        self.kept.update(kept)

    def hold(self, stack: contextlib.ExitStack, *names: str) -> None:
        """Keep other runs out of these folders of the prefix."""
        for folder in (Path(self.context.prefix, name) for name in names):
            if not self.context.check_mode and (folder / ".lock").exists():
                stack.enter_context(locked(folder, self.context.lock_timeout))
