# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.base import FleetAction
from ...plugin_utils._operations.fabric import conductor


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        step = self._task.args["step"]
        if step == "begin":
            return {"rounds": conductor.begin(list(self.hosts))}
        if step == "pair":
            return {"pairs": conductor.pair(self.variables["ansible_forks"])}
        conductor.judge(list(self.hosts))
        return {}
