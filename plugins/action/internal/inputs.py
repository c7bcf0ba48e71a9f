# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.building import BuildingAction
from ...plugin_utils._actions.bundle_transfer import deliver
from ...plugin_utils._actions.steps import work_of
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._store.bundle import Bundle


class ActionModule(BuildingAction):
    def act(self) -> Mapping[str, object]:
        component, instructions = self._task.args["component"], self.state.instructions
        started, step = self.start_next_build(), work_of(self.state, instructions, component)[0]
        if step is None:
            return {"changed": True} if started else {"skipped": True}
        self.work_for(instructions, COMPONENTS[component].scope)
        if step["deliveries"] and not self._task.check_mode:
            deliver(self, Bundle(self.context["bundle"]), step["deliveries"])
        if step["ledger"]:
            noted = self.execute("python_ledger", {"component": component, "environment": step["ledger"]})
            if noted.get("failed"):
                return noted
        task = step["artifact_task"]
        obtained = task is not None and self.obtain(component, task)
        return {"changed": started or obtained}
