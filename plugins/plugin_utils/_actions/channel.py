"""An action that exchanges large files with its node."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._base.finding import Failure, Finding, garbled
from ...module_utils._base.problem import Problem
from ...module_utils._build.records import ArtifactRequest, ArtifactResult, Checksum
from ...module_utils._operations.bundle.records import Delivered, Delivery, Gathered, GatherItem
from .._model.instructions import ContextSettings
from .._model.node import Scope
from .._model.validation import Malformed, validated
from .answers import read_answer
from .base import Action, failure_text
from .steps import module_context

# Not what Ansible adds, such as the invocation with a build's patches.
_ANSWER_KEYS = {key for record in (ArtifactResult, Delivered, Gathered) for key in record.__annotations__}


class ChannelAction(Action):
    TRANSFERS_FILES = False  # a temporary folder is made only for an upload

    def work_for(self, shared: ContextSettings, scope: Scope) -> None:
        self.name = self.variables["inventory_hostname"]
        self.context = module_context(shared, scope, self.given)
        self.reconnect_timeout = self.context["stall_timeout"]

    def artifact(self, request: ArtifactRequest) -> ArtifactResult:
        with _blaming_node():
            return validated(ArtifactResult, self._answer("artifact", request))

    def offer(self, items: list[Delivery]) -> list[str]:
        with _blaming_node():
            return validated(Delivered, self._answer("bundle", {"state": "delivered", "items": items}))["lacking"]

    def gather(self, items: list[GatherItem]) -> dict[str, Checksum | Finding]:
        """For each item, the checksum of its archive in the node's depot, or why there is none."""
        with _blaming_node():
            records = validated(Gathered, self._answer("bundle", {"state": "gathered", "items": items}))["records"]
            return {item["name"]: _gathered(records.get(item["name"], {})) for item in items}

    def clear_depot(self) -> None:
        self._run_module("bundle", {"state": "absent"})

    def _answer(self, module: str, arguments: Mapping[str, object]) -> object:
        """As plain JSON values, since Ansible has its own types for a node's text."""
        return read_answer(json.dumps(self._run_module(module, arguments), default=str))

    def execute(self, module: str, arguments: Mapping[str, object]) -> Mapping[str, object]:
        """The result as a task of that module would have it."""
        return self.send(module, {**arguments, "context": self.context})

    def _run_module(self, module: str, arguments: Mapping[str, object]) -> Mapping[str, object]:
        result = self.execute(module, arguments)
        if not result.get("failed"):
            return {key: value for key, value in result.items() if key in _ANSWER_KEYS}
        if isinstance(finding := result.get("finding"), dict):
            raise Problem.from_finding(Finding.from_node(finding).record())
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


def _gathered(told: dict[str, object]) -> Checksum | Finding:
    return Finding.from_node(validated(Failure, told)["finding"]) if "finding" in told else validated(Checksum, told)


@contextlib.contextmanager
def _blaming_node() -> Iterator[None]:
    try:
        yield
    except Malformed as fault:
        raise Problem.from_finding(garbled(fault).record()) from fault
