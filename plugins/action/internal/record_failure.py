# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._base.finding import Finding
from ...plugin_utils._actions.base import Action, failure_text
from ...plugin_utils._store.state import FleetState


class ActionModule(Action):
    _requires_connection = False

    def act(self) -> Mapping[str, object]:
        component, result = str(self._task.args["component"]), self.variables["ansible_failed_result"]
        result = next((item for item in result.get("results", ()) if item.get("failed")), result)
        if isinstance(result.get("finding"), dict):
            finding = Finding.from_node(result["finding"])
        else:
            summary, remedy = f"a task of {component} failed", "Read that task's output above."
            finding = Finding("role_failed", "error", summary, failure_text(result), remedy)
        self.state.note_failure(component, finding)
        if self._task.args.get("halt"):
            FleetState().write("halts", {component: True})
        return {}
