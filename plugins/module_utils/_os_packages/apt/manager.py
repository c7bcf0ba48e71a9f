"""The package manager of Debian and Ubuntu."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Sequence

from ..._base.files import locked, trusted_folder
from ..._base.problem import Problem
from ..._base.process import SYSTEM_PATH
from ..._runtime.context import Context
from ..protocol import Gatherer, RemovalPlan
from .commands import apt_failure
from .gather import DebGatherer
from .install import install, repair
from .remove import plan_removal, remove
from .transaction import Transaction


class Apt:
    def __init__(self, context: Context) -> None:
        self._context = context

    def is_present(self) -> bool:
        return bool(shutil.which("apt-get", path=SYSTEM_PATH))

    def finish_interrupted(self) -> bool:
        context = self._context
        interrupted = Transaction(context.prefix).is_open
        if interrupted and not context.check_mode:
            with locked(trusted_folder(context.prefix), context.lock_timeout):
                repair(context)
        return interrupted

    def try_install(self, names: Sequence[str]) -> Problem:
        return apt_failure(names, install(self._context, names))

    def install_command(self, names: Sequence[str]) -> str:
        return f"apt-get install --reinstall {' '.join(names)}"

    def plan_removal(self, ours: set[str], in_use: set[str]) -> RemovalPlan:
        return plan_removal(ours, in_use)

    def remove(self, plan: RemovalPlan, gone: set[str]) -> None:
        remove(self._context, plan, gone)

    def gatherer(self, scratch: Path) -> Gatherer:
        return DebGatherer(self._context, scratch)
