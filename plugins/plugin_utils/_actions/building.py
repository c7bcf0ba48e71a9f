"""An action that keeps its node's builds going: one at a time, each as soon as what it needs is there."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from functools import cached_property

from ansible.errors import AnsibleError

from ...module_utils._base.problem import Problem
from .._components.registry import COMPONENTS
from .._config.text import printable
from .._model import turn
from .._model.artifact_task import ArtifactTask, StartedBuild, SupplyTask
from .._store.state import HostState
from .channel import ChannelAction
from .relay import Relay
from .steps import work_of


class BuildingAction(ChannelAction):
    @cached_property
    def host(self) -> HostState:
        return HostState(self.variables["inventory_hostname"])

    def start_next_build(self) -> bool:
        """Whether one was started. A build that cannot start is tried again in its own turn, which says why."""
        if self._task.check_mode or self.host.building:
            return False
        for component, state, task in self._buildable():
            self.host.update("builds_tried", **{task["name"]: True})
            with contextlib.suppress(Problem, AnsibleError):
                if since := self._relay(component, state, task).start():
                    self.host.building = {"component": component, "key": state.key, "task": task, "since": since}
                    return True
        return False

    def supply(self, component: str) -> Mapping[str, object]:
        """A supplier's trouble fails nobody here: the nodes that need the artifact take over, or report it."""
        changed, troubles = self.start_next_build(), list[str]()
        tasks, running = _supplies(self.state, component), self.host.building
        is_due = running and (running["component"], running["key"]) == (component, self.state.key)
        if running and (is_due or any(task["elected"] for task in tasks)):
            changed = True
            self._collect(running, troubles)
        for task in tasks:
            if not running or task["name"] != running["task"]["name"]:
                relay = self._relay(component, self.state, task)
                with self._noting(troubles):
                    relay.supply(task["elected"], task["for_others"])
                changed |= relay.changed
            self.host.update("builds_tried", **{task["name"]: True})
        changed |= self.start_next_build()
        return {"changed": changed, "warnings": troubles} if changed or tasks else {"skipped": True}

    def obtain(self, component: str, task: ArtifactTask) -> bool:
        """Whether the node was, or would be, changed."""
        if (running := self.host.building) and not Relay(self, task).is_supplied():
            self._collect(running, [])  # this node takes over, and compiles one thing at a time
        relay = self._relay(component, self.state, task)
        if self._task.check_mode:
            return task["fresh"] or relay.held() is None
        relay.obtain()
        return relay.changed

    def _collect(self, build: StartedBuild, troubles: list[str]) -> None:
        self.host.building, state = None, HostState(build["key"])
        planned = state.instructions["supplies"].get(build["component"], [])  # perhaps anew, since it was started
        task = next((one for one in planned if one["name"] == build["task"]["name"]), build["task"])
        with self._noting(troubles):
            self._relay(build["component"], state, task).collect(build["since"], task["for_others"])

    def _buildable(self) -> Iterator[tuple[str, HostState, SupplyTask]]:
        tried = self.host.read("builds_tried")
        for component in self.variables.get(turn.VARIABLE, {}).get("buildable", ()):
            for state in self.host.with_environments().values():
                tasks = _supplies(state, component)
                yield from ((component, state, task) for task in tasks if task["elected"] and task["name"] not in tried)

    def _relay(self, component: str, state: HostState, task: ArtifactTask) -> Relay:
        self.work_for(state.instructions, COMPONENTS[component].scope)
        return Relay(self, task)

    @contextlib.contextmanager
    def _noting(self, troubles: list[str]) -> Iterator[None]:
        try:
            yield
        except (Problem, AnsibleError) as error:
            troubles.append(printable(f"{self.host.key} could not supply an artifact: {error}"))


def _supplies(state: HostState, component: str) -> list[SupplyTask]:
    instructions = state.instructions
    return instructions["supplies"][component] if work_of(state, instructions, component)[1] else []
