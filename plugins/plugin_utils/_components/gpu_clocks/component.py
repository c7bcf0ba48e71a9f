"""Persistence mode and clocks, now and after a reboot."""

from __future__ import annotations

from ....module_utils._base.finding import Finding
from ....module_utils._base.problem import Problem
from ....module_utils._components.gpu_clocks.decide import CLOCKS, Wish, actions, findings, parse_clock
from ....module_utils._components.gpu_clocks.ensure import UNIT, program_files
from ....module_utils._runtime.changes import unit_evidence
from ..._config.settings import SettingError, words
from ..._model.component import Component, Conflict, Node, NotUsable, Step


class GpuClocks(Component):
    name = "gpu_clocks"
    changes_system = True

    def automatic(self, node: Node) -> bool:
        return node.facts["scheduler"] is None or node.configures(self.name)

    def applies(self, node: Node) -> None:
        if node.facts["platform"] != "cuda" or not node.seen["components"]["gpu_clocks"]:
            raise NotUsable("it needs NVIDIA GPUs with a working driver")
        asked = node.configures(self.name) or self.name in words(node.settings["gpufabric_components"])
        if node.in_container and not asked:
            raise NotUsable("in a container, the clocks are the host's to set")

    def plan(self, node: Node) -> Step:
        wish, seen = _wish(node), node.seen["components"]["gpu_clocks"]
        if seen["error"]:
            remedy = "Check the GPUs with nvidia-smi."
            raise Conflict("clocks_unreadable", "the GPUs' clocks could not be read", seen["error"], remedy)
        try:
            todo = actions(wish, seen["gpus"])
        except Problem as problem:
            found = problem.finding
            raise Conflict(found.id, found.summary, found.evidence, found.remedy) from problem
        at_boot = bool(node.facts["os"].get("systemd"))
        step = Step(f"graphics {wish.graphics}, memory {wish.memory}", {**wish._asdict(), "at_boot": at_boot}, {})
        step.findings = [Finding(**finding) for finding in findings(wish, seen["gpus"])]
        step.gentle = not todo
        if todo:
            step.drift = f"{todo[0].subject}: {todo[0].before}, and should be {todo[0].after}"
        if at_boot:
            step.evidence = unit_evidence(UNIT)
            step.evidence["files"] += program_files(node.prefix)
        else:
            step.findings.append(Finding("clocks_until_reboot", "info", "without systemd, a reboot resets the clocks"))
        return step


def _wish(node: Node) -> Wish:
    try:
        clocks = [parse_clock(f"gpu_clocks_{clock}", node.settings[f"gpu_clocks_{clock}"]) for clock in CLOCKS]
    except ValueError as error:
        raise SettingError(str(error)) from error
    return Wish(node.settings["gpu_clocks_persistence"], *clocks)
