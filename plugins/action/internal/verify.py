# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import time
from collections.abc import Mapping

from ...plugin_utils._actions.base import Action
from ...plugin_utils._model.instructions import Instructions


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        instructions = self.state.instructions
        if instructions["probes"] and "finding" not in self.state.inspection:
            self.state.probes = self.probe({**instructions["probes"], "waiting": self._waiting(instructions)})
        return {}

    def _waiting(self, instructions: Instructions) -> Mapping[str, object] | None:
        if self.this_run.mode != "apply":
            return None
        unfinished = {**instructions["deferred"], **self.state.failures}
        return {
            "prefix": instructions["context"]["prefix"],
            "deferred": [
                name for name in instructions["planned"] if name in unfinished and unfinished[name]["id"] == "deferred"
            ],
            "settled": [name for name in instructions["planned"] if name not in unfinished],
            "now": int(time.time()),
        }
