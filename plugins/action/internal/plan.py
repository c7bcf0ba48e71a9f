# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.base import FleetAction, displayable
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._config.batches import batch_sizes
from ...plugin_utils._model.instructions import Instructions
from ...plugin_utils._model.plan import NodePlan
from ...plugin_utils._operations.rollout import buildable_now, held_back, in_batch, staged_nodes, unstaged
from ...plugin_utils._planning.instructions import changes_facts, instructions_for, keep_builders
from ...plugin_utils._report.forecast import forecast_fleet
from ...plugin_utils._report.summary import summarize_plans, summarize_refusals, summarize_undone_rollbacks
from ...plugin_utils._store.bundle import Bundle
from ...plugin_utils._store.resolver import Resolver
from ...plugin_utils._store.state import FleetState, HostState


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        after, run = self._task.args.get("after"), self.this_run
        batch = run.operation == "batch"
        if after and not self._close_early_part():
            return {"pending": True}
        if not (after or batch):
            FleetState().clear()
        resolver = self.resolver()
        if run.operation == "bundle":
            resolver.making = Bundle(self.given()["gpufabric_bundle"])
        plans = self.plan(resolver, applying=run.plans_changes)
        instructions = {name: instructions_for(plan, resolver) for name, plan in plans.items()}
        if run.operation == "site" and not run.check_mode:
            self._stage(plans, instructions, resolver)
        if batch:
            for name, state in self.states.items():
                state.update("applied", **dict.fromkeys(unstaged(state.instructions["steps"]), True))
                instructions[name] = in_batch(instructions[name])
        if after:
            keep_builders(instructions, [build for state in self.hosts.values() if (build := state.building)])
        self.instruct(instructions)
        if run.mode == "check":
            staged = run.operation == "site" and bool(batch_sizes(self.given().get("gpufabric_rollout")))
            for name, forecast in forecast_fleet(plans, staged).items():
                HostState(name).forecast = forecast
        self.note_reboots(plans)
        if run.operation not in ("batch", "bundle"):
            self.report(plans, "early")
        work = summarize_plans(plans, run.check_mode)
        result = {"pending": bool(work), "work": displayable(work), "_ansible_verbose_always": bool(work) and not after}
        if work and (problems := summarize_refusals(plans)):  # otherwise the summary is not far
            result["problems"] = displayable(problems)
        undone = summarize_undone_rollbacks(plans)
        return {**result, "rollbacks_undone": undone} if undone else result

    def _stage(self, plans: dict[str, NodePlan], instructions: dict[str, Instructions], resolver: Resolver) -> None:
        """Hold the staged nodes' work back. Meanwhile builders and holders supply what it will need."""
        sizes = batch_sizes(self.given().get("gpufabric_rollout"))
        staged = staged_nodes(plans) if sizes else {}
        FleetState().write("rollout", {"hosts": list(staged), "sizes": sizes})
        if not staged:
            return
        held = {one.key for name in staged for one in HostState(name).with_environments().values()}
        for name, drained in self.plan(resolver, applying=True, as_idle=held).items():
            instructions[name]["supplies"] = instructions_for(drained, resolver)["supplies"]
            if name in held and drained.node:
                drains = bool(drained.node.settings["gpufabric_drain_command"])
                instructions[name] = held_back(instructions[name], drains, buildable_now(plans[name]))
        for name, disturbs in staged.items():
            HostState(name).write("rollout", {"disturbs": disturbs})

    def _close_early_part(self) -> bool:
        """Whether to plan again. If so, note the roles that have had their turn."""
        given = {state: state.instructions for state in self.states.values()}
        if self._task.check_mode or not any(map(changes_facts, given.values())):
            return False
        passed = [name for name, component in COMPONENTS.items() if component.is_early]
        for state, instructions in given.items():
            state.update("applied", **{name: True for name in passed if name in instructions["steps"]})
        return True
