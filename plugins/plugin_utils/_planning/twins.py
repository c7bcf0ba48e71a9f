"""One machine under two inventory names would count twice: in the report, the mesh's slots and the proofs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ...module_utils._base.finding import Finding
from .._components.registry import COMPONENTS
from .._config.hostlist import compress
from .._model.node import Node
from .._model.plan import NodePlan


def refuse_twins(plans: Mapping[str, NodePlan]) -> None:
    machines: dict[str, list[Node]] = defaultdict(list)
    for plan in plans.values():
        if (
            plan.node
            and not plan.node.environment.environment_name
            and (machine := plan.node.environment.observation.get("machine"))
        ):
            machines[machine].append(plan.node)
    for nodes in machines.values():
        for node in nodes:
            if twins := [other.name for other in nodes if other is not node and _clash(node, other)]:
                summary = f"the inventory lists one machine as {compress([node.name, *twins])}"
                evidence = "these names reach the same boot, host name, processes and root folder"
                remedy = "Keep one of these names in the inventory."
                plans[node.name].node = None
                plans[node.name].findings = [Finding("listed_twice", "error", summary, evidence, remedy)]


def _clash(one: Node, other: Node) -> bool:
    """A second name with its own settings, such as another Python, is meant, unless it joins the fleet too."""
    differing = (name for name, value in one.settings.items() if value != other.settings[name])
    if all(name == "slots" or name.endswith("_address") for name in differing):
        return True
    return any(COMPONENTS[name].fleet_wide for name in one.selected if name in other.selected)
