"""Put a fleet's work in order, so that every build starts early and is waited for late.

All nodes get the same list, since Ansible runs looped includes out of order when hosts differ. It holds only the turns
that some node needs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...module_utils._base.homes import DEFAULT
from .._components.registry import COMPONENTS
from .._model.instructions import Instructions, StepInstruction
from .._model.turn import Stage, Turn, Turns

_INSTALL: tuple[Stage, ...] = ("inputs", "poll", "stage", "role", "finish")
_START_BUILDS = ("supply", "inputs", "finish")


@dataclass
class _Work:
    """What the whole fleet has to do for one component."""

    stages: dict[str, set[Stage]] = field(default_factory=lambda: defaultdict(set))  # by environment
    needs: set[str] = field(default_factory=set)
    is_built: bool = False

    def turns(self, component: str, stages: Iterable[Stage], only_with: Stage | None = None) -> Iterator[Turn]:
        for environment, own in self.stages.items():
            if only_with is None or only_with in own:
                yield from (_turn(stage, component, environment) for stage in stages if stage in own)


def schedule(fleet: Iterable[tuple[str, Instructions]]) -> Turns:
    """fleet has the instructions of every node and named environment, each with the name of its environment."""
    works, bundled = {name: _Work() for name in COMPONENTS}, False
    for environment, instructions in fleet:
        bundled |= bool(instructions["context"].get("bundle"))
        for name, step in instructions["steps"].items():
            works[name].stages[environment].update(_stages(step))
            works[name].needs.update(step["needs"])
        for name, tasks in instructions["supplies"].items():
            works[name].stages[environment].update(("supply", "finish"))
            works[name].needs.update(need for task in tasks for need in task["needs"])
            works[name].is_built |= any(task["elected"] for task in tasks)
    early = [turn for name in works if COMPONENTS[name].is_early for turn in _turns_of(name, works[name])]
    early += [turn for name, work in works.items() for turn in work.turns(name, ("inputs", "prepare"), "prepare")]
    late = [turn for name in _late_order(works) for turn in _turns_of(name, works[name])]
    late += [_turn("clear", "bundle", DEFAULT)] if bundled else []
    builds = {name: work.needs for name, work in works.items() if work.is_built}
    # The second plan may change the key of a build that needs another component.
    _mark_buildable(early, {name: needs for name, needs in builds.items() if not needs})
    started = {name for turn in early if turn["stage"] in _START_BUILDS for name in turn["buildable"]}
    if late and late[0]["stage"] not in _START_BUILDS:
        late[:0] = _turn_to_start(late, {name: needs for name, needs in builds.items() if name not in started})
    _mark_buildable(late, builds)
    return {"early": early, "late": late}


def _turn(stage: Stage, component: str, environment: str) -> Turn:
    return {"stage": stage, "component": component, "environment": environment, "buildable": []}


def _stages(step: StepInstruction) -> Iterator[Stage]:
    yield from ("role", "finish")
    if step["deliveries"] or step["ledger"] or step["artifact_task"]:
        yield "inputs"
    if step["prepares"]:
        yield "prepare"
    if step["shared"] is not None:
        yield "poll"
    if step["alone"]:
        yield "stage"


def _turns_of(component: str, work: _Work) -> list[Turn]:
    """One environment may need what the builder of another supplies."""
    return [*work.turns(component, ["supply"]), *work.turns(component, _INSTALL)]


def _late_order(works: dict[str, _Work]) -> list[str]:
    """The registry's, except that what a build needs goes first wherever it need not wait for a build itself."""
    wanted: set[str] = set()
    for name, work in reversed(works.items()):
        if work.is_built or name in wanted:
            wanted |= work.needs
    first: list[str] = []
    others: list[str] = []
    for name, work in works.items():
        if work.stages and not COMPONENTS[name].is_early:
            (first if name in wanted and not work.is_built and work.needs.isdisjoint(others) else others).append(name)
    return first + others


def _turn_to_start(late: list[Turn], builds: dict[str, set[str]]) -> list[Turn]:
    """So that no build waits for a role that it does not need."""
    to_come = {turn["component"] for turn in late}
    ready = any(needs.isdisjoint(to_come) for needs in builds.values())
    return [_turn("inputs", late[0]["component"], late[0]["environment"])] if ready else []


def _mark_buildable(turns: list[Turn], builds: dict[str, set[str]]) -> None:
    to_come: set[str] = set()
    for turn in reversed(turns):
        turn["buildable"] = [name for name, needs in builds.items() if needs.isdisjoint(to_come)]
        to_come.add(turn["component"])
