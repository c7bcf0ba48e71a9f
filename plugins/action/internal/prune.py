# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ...plugin_utils._actions.base import Action
from ...plugin_utils._actions.pruning import prune


# No role uses this any more. It was released, so it stays.
class ActionModule(Action):
    def act(self) -> dict[str, object]:
        return prune(self, self._task.args["component"])
