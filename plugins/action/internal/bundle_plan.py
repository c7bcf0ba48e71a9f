# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ...module_utils._base.finding import Finding, has_error
from ...module_utils._base.problem import Problem, explained_os_errors
from ...plugin_utils._actions.base import FleetAction, displayable
from ...plugin_utils._components.registry import COMPONENTS
from ...plugin_utils._config.settings import SettingError, resolve
from ...plugin_utils._config.text import printable
from ...plugin_utils._model.gathering import ComponentWork, Gathering, Need, NoGathering
from ...plugin_utils._model.node import Node
from ...plugin_utils._model.plan import NodePlan
from ...plugin_utils._planning import bundle_making as making
from ...plugin_utils._planning.instructions import artifact_task, context_settings, instructions_for
from ...plugin_utils._planning.planner import plan_fleet
from ...plugin_utils._report.summary import summarize_plans
from ...plugin_utils._store.bundle import Bundle
from ...plugin_utils._store.resolver import Resolver
from ...plugin_utils._store.state import FleetState

_UNFINISHED = Finding("unfinished", "error", "the node did not finish gathering", "", "Read the run's output.")


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        try:
            with explained_os_errors():
                given = {name: value for name, value in self.given().items() if name.startswith("gpufabric_bundle")}
                settings = resolve(given)
                self.folder = settings["gpufabric_bundle"]
                self.listing = settings["gpufabric_bundle_list"] or self._task.check_mode
                if self.listing or self._task.args["step"] == "begin":
                    FleetState().clear()
                self.lookups = self.resolver()
                self.lookups.only_listing = self.listing
                if self.listing:
                    return self._list()
                if not self.folder:
                    raise SettingError("set gpufabric_bundle to the folder to fill, or gpufabric_bundle_list=true")
                self.lookups.making = Bundle(self.folder)
                steps = {"begin": self._begin, "assign": self._assign, "seal": self._seal}
                return steps[self._task.args["step"]]()
        except SettingError as error:
            return {"failed": True, "msg": str(error)}
        except Problem as problem:
            return {"failed": True, "msg": _line("the controller", problem.finding)}

    def _bare_plans(self) -> dict[str, NodePlan]:
        return plan_fleet(
            {name: making.as_bare(state.inspection) for name, state in self.states.items()}, False, self.lookups
        )

    def _list(self) -> Mapping[str, object]:
        plans = self.plan(self.lookups, applying=False)
        addresses = sorted({*making.addresses(plans), *making.addresses(self._bare_plans())})
        found = {name: plan.findings for name, plan in plans.items()}
        return {"listing": True, "addresses": addresses, **_outcome(addresses, found)}

    def _begin(self) -> Mapping[str, object]:
        with Bundle(self.folder).changing() as manifest:
            reached = [name for name, state in self.states.items() if "finding" not in state.inspection]
            manifest["unfinished"] = sorted({*map(str, manifest["unfinished"]), *reached})
        plans = self.plan(self.lookups, applying=True)
        self.instruct({name: instructions_for(plan, self.lookups) for name, plan in plans.items()})
        work = summarize_plans(plans)
        result = {"listing": False, "pending": bool(work)}
        return {**result, "work": displayable(work), "_ansible_verbose_always": bool(work)}

    def _assign(self) -> Mapping[str, object]:
        """Each item goes to the first node that can gather it."""
        plans, bare, taken = self.plan(self.lookups, applying=False), self._bare_plans(), set[str]()
        for name, state in self.states.items():
            plan = plans[name]
            findings = [*plan.findings, *map(Finding.from_node, state.failures.values())]
            if plan.node and (
                waiting := making.prerequisites(plan, plan.node, self.lookups) & set(plan.with_state("pending"))
            ):
                summary = f"its builds need {', '.join(sorted(waiting))}, which could not be set up"
                findings.append(Finding("not_converged", "error", summary, "", "Use a node that is idle."))
            verdict = NoGathering(findings=[finding.record() for finding in findings], folder=self.folder)
            if plan.node and not has_error(findings):
                state.gathering = _gathering(verdict, plan.node, bare[name].node, taken, self.lookups)
            else:
                state.gathering = verdict
        return {}

    def _seal(self) -> Mapping[str, object]:
        bundle, found = Bundle(self.folder), {}
        gatherers: list[str] = []
        with bundle.changing() as manifest:
            for name, state in self.states.items():
                gathering, gathered = state.gathering, state.read("gathered")
                told = [
                    *(gathering["findings"] if gathering else ()),
                    *gathered.get("findings", [_UNFINISHED.record()]),
                ]
                found[name] = [Finding(**finding) for finding in told]
                if gathering and "commits" in gathering:
                    gatherers.append(name)
                    if not has_error(found[name]):
                        manifest["commits"].update(gathering["commits"])
                        manifest["foreseen"].update(gathering["foreseen"])
            # A node relies on the items that another was to gather.
            if not any(has_error(found[name]) for name in gatherers):
                done = {name for name, findings in found.items() if not has_error(findings)}
                manifest["unfinished"] = [name for name in manifest["unfinished"] if name not in done]
        size = sum(record["size"] for record in manifest["items"].values())
        lines = [f"{bundle.store.folder}: {len(manifest['items'])} items, {size / 1e6:.0f} MB"]
        if manifest["unfinished"]:
            lines.append(printable(f"It cannot be used until these have finished: {', '.join(manifest['unfinished'])}"))
        outcome = _outcome(lines, found)
        return {**outcome, "ok": outcome["ok"] and not manifest["unfinished"]}


def _gathering(verdict: NoGathering, node: Node, bare: Node | None, taken: set[str], resolver: Resolver) -> Gathering:
    """bare is the same node before its environment was made."""
    components: dict[str, ComponentWork] = defaultdict(lambda: {"artifact": None, "needs": []})
    for name, artifact in making.artifacts_to_get(node, resolver).items():
        if artifact.name not in taken:
            taken.add(artifact.name)
            task = artifact_task(node.targets[COMPONENTS[name].scope], artifact, resolver)
            components[name].update({"artifact": task, "label": f"{name} {node.steps[name].version}"})
    for name, need in (*making.all_downloads(node), *(making.all_downloads(bare) if bare else ())):
        if need.name not in taken and making.lacks(resolver, need.name):
            taken.add(need.name)
            components[name]["needs"].append(
                Need(name=need.name, request=need.request, label=need.label, optional=need.optional)
            )
    early = bare.steps if bare else {}
    pairs = [(step.artifact, node.steps[name].artifact) for name, step in early.items() if name in node.steps]
    return {
        **verdict,
        **context_settings(node.settings),
        "components": {name: components[name] for name in (*node.steps, *early) if name in components},
        "commits": making.commits(node),
        "foreseen": {one.name: real.name for one, real in pairs if one and real and one.name != real.name},
    }


def _outcome(lines: list[str], found: dict[str, list[Finding]]) -> Mapping[str, object]:
    notes = [
        _line(name, finding) for name, findings in found.items() for finding in findings if finding.severity != "info"
    ]
    return {"ok": not any(map(has_error, found.values())), "summary": displayable([*lines, *notes])}


def _line(name: str, finding: Finding) -> str:
    parts = (f"{name}: {finding.severity}: {finding.summary}", finding.evidence, finding.remedy)
    return " | ".join(printable(part) for part in parts if part)
