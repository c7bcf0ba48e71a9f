"""A named environment is planned like a node of its own, which finds the node's hardware and components there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import cast

from ...module_utils._base.finding import Finding
from ...module_utils._base.homes import DEFAULT
from ...module_utils._observation.records import EnvironmentObservation, Observation
from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENT, ENVIRONMENTS, Settings
from .._model.history import Inspection, host_of
from .._model.node import Node, Scope
from .._model.plan import NodePlan
from .environment_settings import ONLY
from .selection import is_of_the_node, is_own


def inspections_of(whole: Inspection, environments: Mapping[str, Settings]) -> dict[str, Inspection]:
    """One answer of the node, as the node and each of the environments see it."""
    if not whole["settings"][ENVIRONMENTS]:
        return {DEFAULT: whole}
    observation = whole["observation"].copy()
    seen = observation.pop("environments", {})
    observation["facts"] = {**observation["facts"], "python": None}
    observation["too_old"] = []
    observation["receipts"] = {name: one for name, one in observation["receipts"].items() if not _is_python_level(name)}
    return {
        DEFAULT: {**whole, "observation": observation},
        **{
            name: {**whole, "settings": settings, "observation": _view(observation, seen[name])}
            for name, settings in environments.items()
        },
    }


def _is_python_level(component: str) -> bool:
    return component in COMPONENTS and COMPONENTS[component].scope is Scope.ENVIRONMENT


def _view(host: Observation, own: EnvironmentObservation) -> Observation:
    view = cast(Observation, {**host, **own})
    view["components"] = {**host["components"], **own["components"]}
    view["receipts"] = {
        **{name: one for name, one in host["receipts"].items() if is_of_the_node(name)},
        **{name: one for name, one in own["receipts"].items() if name in COMPONENTS and not is_of_the_node(name)},
    }
    if own["moves_from"]:  # the job settings that it has had stay behind
        view["moving"] = [name for name in view["receipts"] if _is_python_level(name)]
        view["receipts"] = {name: one for name, one in view["receipts"].items() if not _is_per_environment(name)}
    return view


def _is_per_environment(component: str) -> bool:
    return component in COMPONENTS and COMPONENTS[component].per_environment


def join_environments(plans: Mapping[str, NodePlan]) -> None:
    """Tie each to its node. Those that share a Python are refused, and those of an unread node get no plan."""
    by_python: dict[tuple[str, str], list[NodePlan]] = defaultdict(list)
    for key, plan in plans.items():
        if (node := plan.node) and (name := node.settings.get(ENVIRONMENT)):
            of_host = plans[host_of(key, name)]
            if of_host.node is None:
                plan.node, plan.findings = None, list(of_host.findings)
                continue
            node.host = of_host.node
            node.host.environments.append(node)
            if identity := node.environment.observation.get("identity"):
                by_python[node.host.name, identity].append(plan)
    for (_host, identity), group in by_python.items():
        names = " and ".join(plan.node.settings[ENVIRONMENT] for plan in group if plan.node)
        for plan in group if len(group) > 1 else ():
            plan.findings.append(_listed_twice(names, f"both install into {identity}"))
    for plan in plans.values():
        if plan.node and not plan.node.settings.get(ENVIRONMENT):
            plan.findings += _of_other_environments(plan.node)
        elif plan.node:
            plan.findings += _has_another_name(plan.node)


def _listed_twice(names: str, evidence: str) -> Finding:
    remedy = f"Keep one of the names in {ENVIRONMENTS}, or give the other a Python of its own."
    return Finding("environment_listed_twice", "error", f"{names} are one Python", evidence, remedy)


def _has_another_name(node: Node) -> Iterator[Finding]:
    """Of the environments that this run leaves out, only the receipts can tell."""
    name, python = node.settings[ENVIRONMENT], node.facts["python"]
    seen = {other.settings[ENVIRONMENT] for other in node.machine.environments}
    for other, home in node.environment.observation.get("homes", {}).items():
        if (
            python
            and home["python"] == python["executable"]
            and other in node.machine.settings[ENVIRONMENTS].keys() - seen
        ):
            yield _listed_twice(f"{name} and {other}", f"both are {python['executable']}")


def _of_other_environments(node: Node) -> Iterator[Finding]:
    listed, python = node.settings[ENVIRONMENTS], node.facts["python"]
    moving = {one.environment.observation.get("moves_from") for one in node.environments}
    for name, home in node.environment.observation.get("homes", {}).items():
        if name in listed or name in moving or (name == DEFAULT and not (listed and home["python"])):
            continue
        if python and home["python"] == python["executable"]:
            yield _listed_twice(
                f"gpufabric_python and the environment {name}", f"both are {python['executable']}"
            )._replace(remedy=f"Give {ENVIRONMENTS} as before, and leave gpufabric_python out.")
        elif not node.settings[ONLY]:
            what = "the install without a name" if name == DEFAULT else f"the environment {name}"
            summary = f"{what} is not in {ENVIRONMENTS}, so it is neither changed nor checked"
            remedy = f"List its Python there. To remove it, run uninstall.yml with {ONLY}={name}."
            yield Finding("environment_dropped", "info", summary, home["python"] or "", remedy)


def borrow_decisions(plan: NodePlan, node: Node, of_host: NodePlan) -> None:
    """So that its components find what they need of the node's. What refuses the node refuses its environments."""
    plan.findings += [one for one in of_host.findings if one.severity == "error" and one not in plan.findings]
    for name, decision in of_host.decisions.items():
        if not is_own(node, name):
            plan.decisions[name] = decision
            node.steps.update({name: decision.step} if decision.step else {})
