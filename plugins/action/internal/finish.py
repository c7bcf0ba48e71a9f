# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.building import BuildingAction
from ...plugin_utils._actions.pruning import prune
from ...plugin_utils._actions.steps import work_of
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._model.instructions import StepInstruction


class ActionModule(BuildingAction):
    def act(self) -> Mapping[str, object]:
        component, instructions = self._task.args["component"], self.state.instructions
        step, supplies = work_of(self.state, instructions, component)
        if not (step or supplies):
            return {"changed": True} if self.start_next_build() else {"skipped": True}
        self.work_for(instructions, COMPONENTS[component].scope)
        written = self.execute("receipt", _receipt(component, step)) if step else {}
        if written.get("failed"):
            return written
        pruned = prune(self, component)
        return {**pruned, "changed": any((written.get("changed"), pruned.get("changed"), self.start_next_build()))}


def _receipt(component: str, step: StepInstruction) -> dict[str, object]:
    return {
        "component": component,
        "digest": step["digest"],
        "version": step["version"],
        "evidence": step["evidence"],
        "commits": step["commits"],
        "ties": step["provenance"],
        "ledger": step["ledger"],
    }
