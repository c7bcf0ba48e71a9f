# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.building import BuildingAction


class ActionModule(BuildingAction):
    def act(self) -> Mapping[str, object]:
        component = self._task.args["component"]
        if self._task.args.get("supply"):
            return {"skipped": True} if self._task.check_mode else self.supply(component)
        # No role uses this any more. It was released, so it stays.
        task = self.state.instructions["steps"][component]["artifact_task"]
        return {"changed": task is not None and self.obtain(component, task)}
