# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ...plugin_utils._actions.base import Action
from ...plugin_utils._model.validation import GARBLED


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        request = self.state.instructions["pruning"].get(self._task.args["component"])
        if not request or self._task.check_mode:
            return {}
        reply = self.ask("prune", request)
        try:
            return {"changed": bool(reply["answer"]["changed"])}
        except GARBLED:  # old files that stay are no reason to fail the component
            return {"warnings": [f"old versions of {request['component']} could not be pruned"]}
