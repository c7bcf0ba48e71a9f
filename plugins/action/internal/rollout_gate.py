# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._base.finding import Finding
from ...plugin_utils._actions.gates import GateAction
from ...plugin_utils._config.settings import resolve
from ...plugin_utils._operations.rollout import why_stop
from ...plugin_utils._store.state import FleetState, HostState


class ActionModule(GateAction):
    def act(self) -> Mapping[str, object]:
        gates = {"start": self._may_start, "idle": self._await_idle, "healthy": self._is_healthy}
        return gates[self._task.args["gate"]]()

    def _may_start(self) -> Mapping[str, object]:
        """Once for each batch. A node of the last one that never got to its health gate has failed."""
        fleet, batch = FleetState(), list(self.variables["ansible_play_batch"])
        so_far = fleet.read("batches") or {"count": 0, "last": [], "changed": [], "failed": [], "waiting": []}
        for name in so_far["last"]:
            state = HostState(name)
            outcome = None if "rollout" in state.failures else state.read("rollout").get("outcome")
            so_far[outcome or "failed"].append(name)
        stop = why_stop(so_far, so_far["count"], resolve(self.given())["gpufabric_rollout_max_failures"])
        fleet.write("batches", {**so_far, "count": so_far["count"] + 1, "last": batch})
        if stop:
            staged = fleet.read("rollout")["hosts"]
            for name in set(staged).difference(so_far["changed"], so_far["failed"], so_far["waiting"]):
                HostState(name).note_failure("rollout", stop)
        return {"open": not stop, "drains": [name for name in batch if HostState(name).read("rollout")["disturbs"]]}

    def _await_idle(self) -> Mapping[str, object]:
        """The plan that follows defers the work of a node that stays busy."""
        if inspection := self.last_inspection():
            if self.state.read("rollout")["disturbs"] and inspection["settings"]["gpufabric_drain_command"]:
                self.wait_until_idle(inspection["settings"])
            self.look_again()
        return {}

    def _is_healthy(self) -> Mapping[str, object]:
        self.prove_if_changed()
        states = self.state.with_environments().values()
        unfinished = [one for own in states for one in (*own.instructions["deferred"].values(), *own.failures.values())]
        findings = [*map(Finding.from_node, unfinished), *self.health()]
        errors = [finding.summary for finding in findings if finding.severity == "error"]
        self.state.update("rollout", outcome="failed" if errors else "waiting" if unfinished else "changed")
        if errors and self.state.read("rollout")["disturbs"] and self.given().get("gpufabric_drain_command"):
            remedy = "Repair what was found and run site.yml on the node. Then resume it in the scheduler yourself."
            finding = Finding("left_drained", "error", "it was not resumed", "\n".join(errors), remedy)
            self.state.note_failure("rollout", finding)
        return {"open": not errors}
