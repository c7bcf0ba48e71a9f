# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import time
from collections.abc import Mapping

from ...module_utils._base.homes import DEFAULT, home_of
from ...plugin_utils._actions.proving import ProvingAction
from ...plugin_utils._model.history import Inspection
from ...plugin_utils._model.instructions import Instructions
from ...plugin_utils._operations.prove.ranks.members import uses_slurm
from ...plugin_utils._planning.final_probe import hardware_to_remember
from ...plugin_utils._planning.remembered import to_remember
from ...plugin_utils._store.state import HostState


class ActionModule(ProvingAction):
    def act(self) -> Mapping[str, object]:
        states = self.state.with_environments()
        probed = {name: (state, state.instructions, state.inspection) for name, state in states.items()}
        if probed[DEFAULT][1]["probes"] and "finding" not in probed[DEFAULT][2]:
            self.prove_if_changed()
            requests = {
                name: self._request(state, instructions, inspection)
                for name, (state, instructions, inspection) in probed.items()
                if instructions["probes"] and "finding" not in inspection
            }
            for name, answer in self.probe_all(requests).items():
                states[name].probes = answer
        return {}

    def _request(self, state: HostState, instructions: Instructions, inspection: Inspection) -> Mapping[str, object]:
        context = instructions["context"]
        home = home_of(context["prefix"], context.get("environment"))
        request = {**(instructions["probes"] or {}), "waiting": self._waiting(state, instructions, home)}
        request["imports"] = self.imports(instructions, inspection)
        request["applied"] = self._applied(state, instructions, inspection, home)
        if state is self.state:
            request["remember"] = hardware_to_remember(inspection, bool(self._task.check_mode))
        if forecast := state.forecast:
            request["questions"] = forecast["questions"]
        if (tested := state.tested) and tested["proofs"]:
            request["keep"] = {"prefix": home, "proofs": tested["proofs"]}
        if self.this_run.operation == "prove" and uses_slurm(inspection):
            request.update(peers=None, imports=None)  # outside an allocation, the GPUs are not ours to use
        return request

    def _applied(
        self, state: HostState, instructions: Instructions, inspection: Inspection, home: str
    ) -> Mapping[str, object] | None:
        if self.this_run.mode != "apply" or "rollout" in self.state.failures:
            return None
        applied = to_remember(inspection, set(instructions["accepted"]) - set(state.failures))
        return applied and {"prefix": home, "applied": applied}

    def _waiting(self, state: HostState, instructions: Instructions, home: str) -> Mapping[str, object] | None:
        if self.this_run.mode != "apply":
            return None
        unfinished = {**instructions["deferred"], **state.failures}
        return {
            "prefix": home,
            "deferred": [
                name for name in instructions["planned"] if name in unfinished and unfinished[name]["id"] == "deferred"
            ],
            "settled": [name for name in instructions["planned"] if name not in unfinished],
            "now": int(time.time()),
        }
