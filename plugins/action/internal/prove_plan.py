# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.base import FleetAction
from ...plugin_utils._operations.prove.conductor import Conductor
from ...plugin_utils._report.build import timestamp
from ...plugin_utils._store.state import FleetState


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        step, fleet = self._task.args["step"], FleetState()
        conductor = Conductor(list(self.states), fleet, timestamp(), keeping=self.this_run.operation == "prove")
        if step == "begin":
            return {"rounds": conductor.begin()}
        if step == "pair":
            return conductor.pair(self.variables["ansible_forks"])
        fleet.fabric = conductor.judge()["fabric"]
        return {}
