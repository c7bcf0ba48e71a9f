# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._base.finding import Finding
from ...module_utils._base.problem import Problem
from ...module_utils._fetch.bundle_items import depot
from ...plugin_utils._actions.bundle_transfer import collect, deliver
from ...plugin_utils._actions.channel import ChannelAction
from ...plugin_utils._actions.relay import Relay
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._config.text import printable
from ...plugin_utils._model.artifact_task import ArtifactTask
from ...plugin_utils._model.gathering import Need
from ...plugin_utils._model.instructions import ContextSettings
from ...plugin_utils._model.node import Scope
from ...plugin_utils._store.bundle import Bundle
from ...plugin_utils._store.state import HostState


class ActionModule(ChannelAction):
    def act(self) -> Mapping[str, object]:
        state = self._task.args.get("state", "delivered")
        if self._task.check_mode:
            return {}
        try:
            if state == "gathered":
                gathered = [self._gather(one) for one in self.state.with_environments().values()]
                return {"changed": any(gathered)}
            instructions = self.state.instructions
            if state == "delivered":  # no role uses it any more, but it was released
                component = self._task.args["component"]
                self.work_for(instructions, COMPONENTS[component].scope)
                deliver(self, Bundle(self.context["bundle"]), instructions["steps"][component]["deliveries"])
            elif instructions["context"].get("bundle") and any(map(_had_work, self.state.with_environments().values())):
                self._clear(instructions)
        except Problem as problem:
            if state == "absent":
                return {"warnings": [printable(f"the bundle's items were left on {self.name}: {problem}")]}
            raise
        return {}

    def _clear(self, shared: ContextSettings) -> None:
        self.work_for(shared, Scope.ENVIRONMENT)  # so that a container is cleared too
        self.clear_depot()

    def _gather(self, state: HostState) -> bool:
        gathering = state.gathering
        if not gathering or "components" not in gathering or not gathering["components"]:
            state.write("gathered", {"findings": []})
            return False
        bundle, findings = Bundle(gathering["folder"]), list[Finding]()
        for component, work in gathering["components"].items():
            self.work_for(gathering, COMPONENTS[component].scope)
            try:
                if work["artifact"]:
                    self._collect_artifact(bundle, work["artifact"], f"the build of {work['label']}")
                if work["needs"]:
                    findings += self._collect_downloads(bundle, work["needs"])
            except Problem as problem:
                findings.append(problem.finding)
        self._clear(gathering)
        state.write("gathered", {"findings": [finding.record() for finding in findings]})
        return True

    def _collect_artifact(self, bundle: Bundle, task: ArtifactTask, label: str) -> None:
        relay = Relay(self, task)
        relay.obtain()
        record = relay.held()
        if record is None:
            raise Problem("artifact_damaged", f"{task['name']} is missing or damaged", "", "Run again.")
        collect(self, bundle, task["name"], task["path"], record, label, task["build"]["inputs"])

    def _collect_downloads(self, bundle: Bundle, needs: list[Need]) -> Iterator[Finding]:
        gathered = self.gather([{"name": need["name"], "request": need["request"]} for need in needs])
        for need in needs:
            name, told = need["name"], gathered[need["name"]]
            if isinstance(told, Finding):
                summary = f"{need['label']}: {told.summary}"
                yield told._replace(summary=summary, severity="warning" if need["optional"] else "error")
            else:
                collect(self, bundle, name, f"{depot(self.context['prefix'])}/{name}.tar", told, need["label"])


def _had_work(state: HostState) -> bool:
    instructions = state.instructions
    return bool(instructions["steps"] or instructions["supplies"] or state.read("applied"))
