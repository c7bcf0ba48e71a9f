"""For each build key in the fleet, who supplies the artifact: nodes that have it, or else one elected builder."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from ...module_utils._base.finding import has_error
from .._components.registry import COMPONENTS
from .._model.node import Node, Target
from .._model.plan import NodePlan, Supply
from .._model.step import Artifact
from .._recipes.builds import build_platform
from .._recipes.trust import is_trusted
from .._store.resolver import Resolver
from .bundle_use import bundled_record

MOST_HOLDERS = 3  # asked in turn, in case a copy is damaged


def assign_suppliers(plans: Mapping[str, NodePlan], resolver: Resolver) -> None:
    consumers: dict[str, list[Node]] = defaultdict(list)
    wanted: dict[str, tuple[str, Artifact, list[str]]] = {}
    holders: dict[str, list[Node]] = defaultdict(list)
    builders = []
    for plan in plans.values():
        if plan.node is None:
            continue
        for name in plan.node.artifacts if plan.node is (plan.node.machine.environments or [plan.node])[0] else ():
            holders[name].append(plan.node)
        if plan.node.builder and not plan.node.busy and not has_error(plan.findings):
            builders.append(plan.node)
        for component in plan.runnable:
            decision, step = plan.decisions[component], plan.node.steps[component]
            if (
                (artifact := step.artifact)
                and decision.needs_artifact
                and not bundled_record(decision.target, artifact, resolver)
            ):
                wanted.setdefault(artifact.name, (component, artifact, [*decision.needs, *step.builds_after]))
                consumers[artifact.name].append(plan.node)
    load: Counter[str] = Counter()
    for name, (component, artifact, needs) in wanted.items():
        suppliers = [] if artifact.fresh else holders[name][:MOST_HOLDERS]
        build = not suppliers
        if build:
            offered = [node.targets[COMPONENTS[component].scope] for node in builders]
            able = [
                one.node
                for one in offered
                if _can_build(one, artifact) and _has_needs(one, component, consumers[name][0])
            ]
            # Different keys go to different builders, so that they compile side by side. An earlier one has a cache.
            suppliers = [
                min(
                    able or consumers[name],
                    key=lambda node: (
                        node.facts["busy"]["state"] is not False,
                        load[node.machine.name],
                        component not in node.built,
                    ),
                )
            ]
        # Also for a node that has only just built it, so that a run's second plan keeps the first one's builders.
        if build or any(suppliers[0] is node for node in consumers[name]):
            load[suppliers[0].machine.name] += 1
        for node in suppliers:
            for_others = any(consumer.machine is not node.machine for consumer in consumers[name])
            plans[node.name].supplies.append(Supply(component, artifact, build, for_others, needs))


def _has_needs(builder: Target, name: str, consumer: Node) -> bool:
    """It builds by the consumer's settings, which may ask for more than its own."""
    component = COMPONENTS[name]
    needs = component.needs(replace(builder, settings=consumer.targets[component.scope].settings))
    return all(need in builder.node.steps for need in needs)


def _can_build(builder: Target, artifact: Artifact) -> bool:
    return (
        artifact.recipe["source"]["type"] != "path"  # that lies on the node that needs it
        and build_platform(builder, artifact.uses) == artifact.inputs["platform"]
        and is_trusted(builder, builder.observation["toolkit_owner"], "python" in artifact.uses)
    )
