# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ...plugin_utils._actions.base import FleetAction, displayable
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._operations.rollout import UNSTAGED, batch_sizes, held_back, in_batch, staged_nodes
from ...plugin_utils._planning.instructions import changes_facts, orders_for
from ...plugin_utils._planning.planner import NodePlan
from ...plugin_utils._report.summary import summarize_plans
from ...plugin_utils._store.bundle import Bundle
from ...plugin_utils._store.resolver import Resolver
from ...plugin_utils._store.state import FleetState, HostState


class ActionModule(FleetAction):
    def act(self) -> dict[str, Any]:
        after, batch = self._task.args.get("after"), self.variables.get("_gpufabric_batch")
        if after and not self._close_first_part(after):
            return {"pending": True}
        plans = self.plan(applying=self.mode in ("apply", "check"), anew=not (after or batch))
        orders = {name: orders_for(plan) for name, plan in plans.items()}
        if self.variables.get("_gpufabric_stages") and self.mode == "apply":
            self._stage(plans, orders)
        for name, state in self.hosts.items():
            if batch and UNSTAGED in state.read("orders")["steps"]:
                state.update("applied", **{UNSTAGED: True})
            state.write("orders", in_batch(orders[name]) if batch else orders[name])
        self.note_reboots(plans)
        if not batch and not self.variables.get("_gpufabric_bundling"):
            self.report(plans, "early")
        work = summarize_plans(plans)
        return {"pending": bool(work), "work": displayable(work), "_ansible_verbose_always": bool(work) and not after}

    def resolver(self) -> Resolver:
        resolver = super().resolver()
        if self.variables.get("_gpufabric_bundling"):
            resolver.making = Bundle(self.given()["gpufabric_bundle"])
        return resolver

    def _stage(self, plans: dict[str, NodePlan], orders: dict[str, dict[str, Any]]) -> None:
        """Hold the staged nodes' work back. Meanwhile builders and holders supply what it will need."""
        sizes = batch_sizes(self.given().get("gpufabric_rollout"))
        staged = staged_nodes(plans) if sizes else {}
        FleetState().write("rollout", {"hosts": list(staged), "sizes": sizes})
        if not staged:
            return
        for name, drained in self.plan(applying=True, as_idle=staged).items():
            orders[name]["duties"] = orders_for(drained)["duties"]
            if name in staged and drained.node:
                orders[name] = held_back(orders[name], bool(drained.node.settings["gpufabric_drain_command"]))
                HostState(name).write("rollout", {"disturbs": staged[name]})

    def _close_first_part(self, after: str) -> bool:
        """Whether to plan again. If so, note the roles that have had their turn."""
        steps = {state: state.read("orders").get("steps", {}) for state in self.hosts.values()}
        if self._task.check_mode or not any(map(changes_facts, steps.values())):
            return False
        passed = list(COMPONENTS)[: list(COMPONENTS).index(after) + 1]
        for state, own in steps.items():
            state.update("applied", **{name: True for name in passed if name in own})
        return True
