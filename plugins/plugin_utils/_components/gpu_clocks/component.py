"""Persistence mode and clocks, now and after a reboot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ....module_utils._base.finding import Finding
from ....module_utils._base.problem import Problem
from ....module_utils._components.gpu_clocks.boot import UNIT, program_files
from ....module_utils._components.gpu_clocks.decide import CLOCKS, Wish, actions, findings, parse_clock
from ....module_utils._components.gpu_clocks.observe import Observed
from ....module_utils._receipts.units import unit_evidence
from ..._config.settings import SettingError, words
from ..._model.component import Component
from ..._model.node import Target
from ..._model.refusals import Conflict, NotUsable
from ..._model.step import Step


class GpuClocks(Component):
    name = "gpu_clocks"
    remembered = ("gpu_clocks_persistence", "gpu_clocks_graphics", "gpu_clocks_memory")
    observes = Observed | None
    changes_system = True

    def automatic(self, target: Target) -> bool:
        return target.facts["scheduler"] is None or target.configures(self.name)

    def applies(self, target: Target) -> None:
        if target.facts["platform"] != "cuda" or not target.has_observed(self.name):
            raise NotUsable("it needs NVIDIA GPUs with a working driver")
        asked = target.configures(self.name) or self.name in words(target.settings["gpufabric_components"])
        if target.node_is_container and not asked:
            raise NotUsable("in a container, the clocks are the host's to set")

    def plan(self, target: Target) -> Step:
        wish, observed = _wish(target), target.observed(self.name, Observed)
        if observed["error"]:
            remedy = "Check the GPUs with nvidia-smi."
            raise Conflict("clocks_unreadable", "the GPUs' clocks could not be read", observed["error"], remedy)
        try:
            todo = actions(wish, observed["gpus"])
        except Problem as problem:
            found = problem.finding
            raise Conflict(found.id, found.summary, found.evidence, found.remedy) from problem
        at_boot = bool(target.facts["os"].get("systemd"))
        step = Step(f"graphics {wish.graphics}, memory {wish.memory}", {**wish._asdict(), "at_boot": at_boot}, {})
        step.findings = [Finding(**finding) for finding in findings(wish, observed["gpus"])]
        step.safe_while_busy = not todo
        if todo:
            step.drift = f"{todo[0].subject}: {todo[0].before}, and should be {todo[0].after}"
        step.effects.actions = _told((one.subject, one.before, one.after) for one in todo)
        if at_boot:
            step.evidence = unit_evidence(UNIT)
            step.evidence["files"] += program_files(target.prefix)
        else:
            step.findings.append(Finding("clocks_until_reboot", "info", "without systemd, a reboot resets the clocks"))
        return step


def _told(changes: Iterable[tuple[str, object, object]]) -> list[str]:
    """Once for all GPUs that get the same. A subject is such as "GPU 0 persistence mode"."""
    gpus = defaultdict(list)
    for subject, before, after in changes:
        index, _space, setting = subject.removeprefix("GPU ").partition(" ")
        gpus[setting, before, after].append(index)
    return [f"set the {key[0]} of GPU {', '.join(own)} from {key[1]} to {key[2]}" for key, own in gpus.items()]


def _wish(target: Target) -> Wish:
    try:
        clocks = [parse_clock(f"gpu_clocks_{clock}", target.settings[f"gpu_clocks_{clock}"]) for clock in CLOCKS]
    except ValueError as error:
        raise SettingError(str(error)) from error
    return Wish(target.settings["gpu_clocks_persistence"], *clocks)
