# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.base import Action
from ...plugin_utils._store.state import note_busy


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        if not self.state.instructions["context"]["allow_busy"] and self.busy()["state"] is not False:
            note_busy(self._task.args["environment"], self.variables["inventory_hostname"])
        return {}
