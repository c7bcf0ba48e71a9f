"""An action that exchanges large files with its node."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._base.finding import Finding
from ...module_utils._base.problem import Problem
from .._model.instructions import ContextSettings
from .._model.node import Scope
from .base import Action, failure_text
from .steps import module_context


class ChannelAction(Action):
    TRANSFERS_FILES = False  # a temporary folder is made only for an upload

    def work_for(self, shared: ContextSettings, scope: Scope) -> None:
        self.name = self.variables["inventory_hostname"]
        self.context = module_context(shared, scope, self.given)
        self.patience = self.context["stall_timeout"]

    def call(self, **arguments: Any) -> dict[str, Any]:
        return self._call("artifact", arguments)

    def depot(self, **arguments: Any) -> dict[str, Any]:
        return self._call("bundle", arguments)

    def _call(self, module: str, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments["context"] = self.context
        result = self._execute_module(f"gpufabric.stack.internal.{module}", arguments, task_vars=self.variables)
        if not result.get("failed"):
            return result
        if isinstance(result.get("finding"), dict):
            raise Problem.from_finding(Finding.from_node(result["finding"]).record())
        # The module gave no answer at all: its session was ended under it.
        if result.get("rc") not in (None, 0, 1):
            raise AnsibleConnectionFailure(failure_text(result))
        raise Problem("module_failed", f"the {module} module failed", failure_text(result), "Run again with -vvv.")

    def upload(self, file: Path) -> str:
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        return self._transfer_file(str(file), self._connection._shell.join_path(folder, file.name))

    def download(self, remote: str, file: Path) -> None:
        # The connection streams the file; the fetch module would hold it in memory several times over.
        self._connection.fetch_file(remote, str(file))
