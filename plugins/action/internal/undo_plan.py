# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ...plugin_utils._actions.base import FleetAction
from ...plugin_utils._model.plan import NodePlan
from ...plugin_utils._operations.undo import never_upgraded, progress_of, result_of, schedule
from ...plugin_utils._report.verdict import UNFINISHED


class ActionModule(FleetAction):
    def act(self) -> dict[str, object]:
        states = self.states
        if self._task.args.get("survey"):
            staying = never_upgraded({name: state.inspection for name, state in states.items()})
            for name, state in states.items():
                state.write("rollback", {"stay": staying.get(name, [])})
            return {}
        asked = {name: progress for name, state in states.items() if (progress := progress_of(state))}
        requests = {name: progress["request"] for name, progress in asked.items()}
        hosts = {name: state.host.key for name, state in states.items() if state.environment}
        for name, turn in schedule(
            requests, {name: result_of(progress) for name, progress in asked.items()}, hosts
        ).items():
            states[name].update("undo", turn=turn)
        self.report({name: NodePlan(findings=[UNFINISHED]) for name in states}, "early")
        return {}
