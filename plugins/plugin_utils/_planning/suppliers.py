"""For each build key in the fleet, who supplies the artifact: nodes that have it, or else one elected builder."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...module_utils._base.finding import has_error
from .._model.component import Artifact, Node
from .._recipes.builds import platform
from .._recipes.trust import is_trusted
from .bundle_use import bundled_record
from .targets import view_for

if TYPE_CHECKING:
    from .planner import NodePlan

MOST_HOLDERS = 3  # asked in turn, in case a copy is damaged


@dataclass
class Duty:
    component: str
    artifact: Artifact
    build: bool
    for_others: bool


def assign_suppliers(plans: Mapping[str, NodePlan]) -> None:
    consumers: dict[str, list[Node]] = defaultdict(list)
    wanted: dict[str, tuple[str, Artifact]] = {}
    holders: dict[str, list[Node]] = defaultdict(list)
    builders = []
    for plan in plans.values():
        if plan.node is None:
            continue
        for name in plan.node.artifacts:
            holders[name].append(plan.node)
        if plan.node.builder and not plan.node.busy and not has_error(plan.findings):
            builders.append(plan.node)
        for component in plan.runnable:
            decision = plan.decisions[component]
            if decision.step and decision.step.artifact and decision.writer:
                if bundled_record(plan.node, decision.step.artifact):
                    continue
                wanted.setdefault(decision.step.artifact.name, (component, decision.step.artifact))
                consumers[decision.step.artifact.name].append(plan.node)
    load: Counter[str] = Counter()
    for name, (component, artifact) in wanted.items():
        suppliers = [] if artifact.fresh else holders[name][:MOST_HOLDERS]
        build = not suppliers
        if build:
            suppliers = [_elect(artifact, [view_for(component, node) for node in builders], consumers[name], load)]
            load[suppliers[0].name] += 1
        for node in suppliers:
            for_others = any(consumer.name != node.name for consumer in consumers[name])
            plans[node.name].duties.append(Duty(component, artifact, build, for_others))


def _elect(artifact: Artifact, builders: list[Node], consumers: list[Node], load: Counter[str]) -> Node:
    """Different keys go to different builders, so that they compile side by side."""
    on_the_node = artifact.recipe["source"]["type"] == "path"
    able = [node for node in builders if platform(node, artifact.uses) == artifact.inputs["platform"]]
    able = [node for node in able if is_trusted(node, node.seen.get("toolkit_owner"), "python" in artifact.uses)]
    return min(able if able and not on_the_node else consumers, key=lambda node: load[node.name])
