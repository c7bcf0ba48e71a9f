# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ...module_utils._operations.undo.records import PruneAnswer
from ...plugin_utils._actions.base import Action
from ...plugin_utils._operations.undo import checked_answer


class ActionModule(Action):
    def act(self) -> dict[str, object]:
        component = self._task.args["component"]
        request = self.state.instructions["pruning"].get(component)
        if not request or self._task.check_mode:
            return {}
        answer = checked_answer(PruneAnswer, self.ask("prune", request))
        if "finding" in answer:  # old files that stay are no reason to fail the component
            return {"warnings": [f"old versions of {component} could not be pruned, and stay on the node"]}
        return {"changed": answer["changed"]}
