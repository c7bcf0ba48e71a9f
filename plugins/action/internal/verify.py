# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import time
from collections.abc import Mapping

from ...plugin_utils._actions.proving import ProvingAction
from ...plugin_utils._model.history import Inspection
from ...plugin_utils._model.instructions import Instructions
from ...plugin_utils._operations.prove.ranks.members import uses_slurm
from ...plugin_utils._planning.final_probe import hardware_to_remember
from ...plugin_utils._planning.remembered import to_remember


class ActionModule(ProvingAction):
    def act(self) -> Mapping[str, object]:
        instructions, inspection = self.state.instructions, self.state.inspection
        if instructions["probes"] and "finding" not in inspection:
            self.prove_if_changed()
            request = {**instructions["probes"], "waiting": self._waiting(instructions)}
            request["imports"] = self.imports(inspection)
            request["remember"] = hardware_to_remember(inspection, bool(self._task.check_mode))
            request["applied"] = self._applied(instructions, inspection)
            if forecast := self.state.forecast:
                request["questions"] = forecast["questions"]
            if (tested := self.state.tested) and tested["proofs"]:
                request["keep"] = {"prefix": instructions["context"]["prefix"], "proofs": tested["proofs"]}
            if self.this_run.operation == "prove" and uses_slurm(inspection):
                request.update(peers=None, imports=None)  # outside an allocation, the GPUs are not ours to use
            self.state.probes = self.probe(request)
        return {}

    def _applied(self, instructions: Instructions, inspection: Inspection) -> Mapping[str, object] | None:
        if self.this_run.mode != "apply" or "rollout" in self.state.failures:
            return None
        applied = to_remember(inspection, set(instructions["accepted"]) - set(self.state.failures))
        return applied and {"prefix": instructions["context"]["prefix"], "applied": applied}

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
