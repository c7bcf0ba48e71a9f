# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ansible.errors import AnsibleError

from ...module_utils._base.problem import Problem
from ...plugin_utils._actions.channel import ChannelAction
from ...plugin_utils._actions.relay import Relay
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._model.artifact_task import SupplyTask
from ...plugin_utils._report.summary import printable


class ActionModule(ChannelAction):
    def act(self) -> Mapping[str, object]:
        instructions, component = self.state.instructions, self._task.args["component"]
        self.work_for(instructions, COMPONENTS[component].scope)
        if self._task.args.get("supply"):
            return {} if self._task.check_mode else self._supply(instructions["supplies"][component])
        task = instructions["steps"][component]["artifact_task"]
        if task is None:
            return {}
        relay = Relay(self, task)
        try:
            if self._task.check_mode:
                return {"changed": task["fresh"] or relay.held() is None}
            relay.obtain()
        except Problem as problem:
            return {"failed": True, "msg": str(problem), "finding": problem.finding.record()}
        return {"changed": relay.changed}

    def _supply(self, tasks: list[SupplyTask]) -> Mapping[str, object]:
        """A supplier's trouble fails nobody here: the nodes that need the artifact take over, or report it."""
        relays, troubles = [Relay(self, task) for task in tasks], []
        for relay, task in zip(relays, tasks, strict=True):
            try:
                relay.supply(task["elected"], task["for_others"])
            except (Problem, AnsibleError) as error:
                troubles.append(printable(f"{self.name} could not supply an artifact: {error}"))
        return {"changed": any(relay.changed for relay in relays), "warnings": troubles}
