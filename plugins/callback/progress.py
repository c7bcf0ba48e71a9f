# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: progress
type: stdout
short_description: On a terminal, show a run's phases, its builds and its summary
description:
  - For gpufabric's own playbooks, it prints one line for each phase, each failure's cause at once, and the summary.
  - In a pipe or a file, with C(-v) or C(--diff), and for any other playbook, it prints what Ansible's default does.
author: The gpufabric maintainers (!UNKNOWN)
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

import sys
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.plugins.loader import callback_loader

from ..plugin_utils._model import turn
from ..plugin_utils._report.phases import Phases

_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"
# Through the loader, so that the default's options are known: the actions ask it how results are shown.
_Default: Any = callback_loader.get("ansible.builtin.default", class_only=True)


def _parts(result: Any) -> tuple[str, Any, dict[str, Any]]:
    """Ansible 2.19 has made these public."""
    host, task, values = (
        getattr(result, name if hasattr(result, name) else f"_{name}") for name in ("host", "task", "result")
    )
    return host.get_name(), task, values


def _action(task: Any) -> str:
    return str(task.action).rpartition(".")[2]


def _unless_brief(name: str) -> Any:
    def method(self: CallbackModule, *arguments: object, **options: object) -> None:
        if self.phases is None:
            getattr(_Default, name)(self, *arguments, **options)

    return method


class CallbackModule(_Default):
    CALLBACK_NAME = "gpufabric.stack.progress"
    phases: Phases | None = None

    v2_playbook_on_no_hosts_matched = _unless_brief("v2_playbook_on_no_hosts_matched")
    v2_playbook_on_no_hosts_remaining = _unless_brief("v2_playbook_on_no_hosts_remaining")
    v2_playbook_on_include = _unless_brief("v2_playbook_on_include")
    v2_playbook_on_stats = _unless_brief("v2_playbook_on_stats")
    v2_runner_on_skipped = _unless_brief("v2_runner_on_skipped")
    v2_runner_item_on_ok = _unless_brief("v2_runner_item_on_ok")

    def v2_playbook_on_start(self, playbook: Any) -> None:
        path = Path(playbook._file_name).resolve()
        is_ours = path.parent in (_PLAYBOOKS, _PLAYBOOKS.parent) and (_PLAYBOOKS / path.name).is_file()
        wants_all = self._display.verbosity or context.CLIARGS.get("diff") or constants.DIFF_ALWAYS
        self.phases = (
            Phases(bool(context.CLIARGS.get("check"))) if is_ours and sys.stdout.isatty() and not wants_all else None
        )
        if self.phases is None:
            super().v2_playbook_on_start(playbook)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play
        if self.phases is None:
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if self.phases is None:
            super().v2_playbook_on_task_start(task, is_conditional)
        elif not task.run_once:
            self._show(self.phases.begin(str(task.name), _action(task), task.get_vars().get(turn.VARIABLE)))

    def v2_runner_on_ok(self, result: Any) -> None:
        if self.phases is None:
            super().v2_runner_on_ok(result)
            return
        _host, task, values = _parts(result)
        self._handle_warnings(values)
        self._show(self.phases.told(_action(task), values))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not self._explains(result):
            super().v2_runner_on_failed(result, ignore_errors)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if not self._explains(result):
            super().v2_runner_on_unreachable(result)

    def _explains(self, result: Any) -> bool:
        host, task, values = _parts(result)
        lines = self.phases and self.phases.failure(host, _action(task), values)
        self._show(lines or [], constants.COLOR_ERROR)
        return lines is not None

    def _show(self, lines: list[str], color: str | None = None) -> None:
        if lines:
            self._display.display("\n".join(lines), color=color)
