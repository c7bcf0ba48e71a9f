"""Turn a node's plan into its instructions."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...module_utils._base.finding import has_error
from ...module_utils._base.secrets import MASK
from ...module_utils._build.log import log_of
from ...module_utils._build.store import local_store
from ...module_utils._facts.records import Facts
from ...module_utils._operations.undo.records import LocalRequest, PruneRequest
from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENT, Settings, context_options
from .._model.artifact_task import ArtifactTask, StartedBuild, SupplyTask
from .._model.instructions import ContextSettings, Instructions, ProbeRequest, StepInstruction, no_instructions
from .._model.node import Node, Scope, Target
from .._model.plan import Decision, NodePlan
from .._model.step import Artifact, Step
from .._recipes.builds import build_dir, build_host, interpreter_of
from .._store.resolver import Resolver
from .bundle_use import build_deliveries, bundled_record, step_deliveries
from .changed_inputs import described_inputs
from .selection import is_own
from .targets import named_container


def instructions_for(plan: NodePlan, resolver: Resolver) -> Instructions:
    node = plan.node
    if node is None:
        return no_instructions()
    supplies: dict[str, list[SupplyTask]] = defaultdict(list)
    for supply in plan.supplies:
        task = artifact_task(node.targets[COMPONENTS[supply.component].scope], supply.artifact, resolver)
        supplies[supply.component].append(
            {**task, "elected": supply.build, "for_others": supply.for_others, "needs": supply.needs}
        )
    waiting = {name: plan.decisions[name].deferral for name in plan.with_state("deferred")}
    return {
        "steps": {name: _step(name, node.steps[name], plan.decisions[name], resolver) for name in plan.runnable},
        "deferred": {name: finding.record() for name, finding in waiting.items() if finding},
        "planned": list(plan.decisions),
        "accepted": [] if has_error(plan.findings) else [*plan.with_state("current"), *plan.runnable],
        "supplies": supplies,
        "rollbacks_undone": [name for name in plan.runnable if plan.decisions[name].undoes_rollback],
        "pruning": _pruning(plan, node),
        "probes": _probes(node),
        "bundle_faults": [finding.record() for finding in plan.bundle_faults],
        **context_settings(node.settings),
    }


def context_settings(settings: Settings) -> ContextSettings:
    return {"context": context_options(settings), "has_secrets": MASK in json.dumps(settings)}


def changes_facts(instructions: Instructions) -> bool:
    """Whether the fleet must be planned again once the first roles have run."""
    return any(step["changes_facts"] for step in instructions["steps"].values())


def keep_builders(fleet: Mapping[str, Instructions], started: Iterable[StartedBuild]) -> None:
    """A second plan leaves a build with the node that has started it, as long as that node answers."""
    for build in started:
        component, name, builder = build["component"], build["task"]["name"], fleet[build["key"]]
        theirs = [one["supplies"] for one in fleet.values() if component in one["supplies"]]
        planned = [task for supplies in theirs for task in supplies[component] if task["name"] == name]
        if planned and builder["context"]:
            own = builder["supplies"].get(component, [])
            for_others = any(task["for_others"] or task not in own for task in planned)
            for supplies in theirs:
                supplies[component] = [task for task in supplies[component] if task["name"] != name]
                if not supplies[component]:
                    del supplies[component]
            builder["supplies"].setdefault(component, []).append({**build["task"], "for_others": for_others})


def _step(name: str, step: Step, decision: Decision, resolver: Resolver) -> StepInstruction:
    target, artifact = decision.target, step.artifact
    return {
        "arguments": {**step.inputs, **step.parameters},
        "version": step.version,
        "digest": decision.digest,
        "evidence": step.evidence,
        "commits": step.commits,
        "needs": decision.needs,
        "provenance": {
            "needs": decision.needs,
            "built_for": {**(artifact.built_for if artifact else {}), **step.built_for},
            "kind": COMPONENTS[name].install,
            "artifact": artifact.name if artifact else None,
            "inputs": described_inputs(step),
        },
        "ledger": interpreter_of(target.require_python()) if step.adds_packages and decision.writer else None,
        "shared": target.sharing.identity if target.sharing and step.in_environment and not decision.alone else None,
        "writer": decision.writer,
        "alone": decision.alone,
        "prepares": step.prepares,
        "changes_facts": step.changes_facts,
        "deliveries": step_deliveries(target, step, decision.needs_artifact, resolver),
        "artifact_task": artifact_task(target, artifact, resolver) if artifact and decision.needs_artifact else None,
    }


def artifact_task(target: Target, artifact: Artifact, resolver: Resolver) -> ArtifactTask:
    return {
        "name": artifact.name,
        "fresh": artifact.fresh,
        "store": target.settings["gpufabric_store"],
        "bundle": target.settings["gpufabric_bundle"],
        "bundled": bundled_record(target, artifact, resolver),
        "deliveries": build_deliveries(target, artifact, resolver),
        "path": str(local_store(target.prefix).archive(artifact.name)),
        "log": str(log_of(Path(target.prefix), artifact.name)),
        "build": {"recipe": artifact.recipe, "inputs": artifact.inputs, "host": build_host(target, artifact.uses)},
    }


def local_request(settings: Settings, scope: Scope = Scope.ENVIRONMENT) -> LocalRequest:
    """For work that fetches nothing, so no address goes to the node."""
    return {
        "context": {
            "prefix": settings["gpufabric_prefix"],
            "environment": settings.get(ENVIRONMENT),
            "allow_busy": settings["gpufabric_allow_busy"],
            "manage_system": settings["gpufabric_manage_system"],
            "lock_timeout": settings["gpufabric_lock_timeout"],
            "container": None if scope is Scope.HOST else settings["gpufabric_container"],
            "container_engine": settings["gpufabric_container_engine"],
        },
        "build_dir": build_dir(settings),
    }


def _pruning(plan: NodePlan, node: Node) -> dict[str, PruneRequest]:
    """Only where work is done anyway, and an earlier version is there."""
    requests: dict[str, PruneRequest] = {}
    runnable, environment = plan.runnable, node.environment
    # In a shared environment, only a run that has found all its users idle.
    others_idle = not (environment.sharing and node.settings["gpufabric_allow_busy"])
    for name in {*runnable, *(supply.component for supply in plan.supplies if supply.build)}:
        has_releases = name in runnable and node.steps[name].evidence.get("releases") and name in environment.receipts
        if has_releases or any(artifact.startswith(f"{name}-") for artifact in node.artifacts):
            requests[name] = {
                **local_request(node.settings, COMPONENTS[name].scope),
                "component": name,
                "releases": name in runnable and plan.decisions[name].writer and others_idle,
                "spare": [*(supply.artifact.name for supply in plan.supplies), *_of_other_environments(node)],
                "keep": node.settings["gpufabric_keep_versions"],
            }
    return requests


def _of_other_environments(node: Node) -> list[str]:
    """The artifacts that they may be about to install."""
    others = (other for other in node.machine.environments if other is not node)
    return [step.artifact.name for other in others for step in other.steps.values() if step.artifact]


def _probes(node: Node) -> ProbeRequest:
    settings = node.settings
    return {
        "peers": None if node.host else _peer_probe(node.facts, settings["gpufabric_peer_access"]),
        "components": {
            name: step.probe for name, step in node.steps.items() if step.probe is not None and is_own(node, name)
        },
        "container": named_container(settings) if "container" in node.facts else None,
        "allow_busy": settings["gpufabric_allow_busy"],
        "timeout": settings["gpufabric_probe_timeout"],
    }


def _peer_probe(facts: Facts, require: str) -> Mapping[str, object] | None:
    if not facts["gpus"] or not facts["driver"] or facts["driver"]["error"]:
        return None
    toolkit = facts["toolkit"]
    if facts["platform"] == "rocm":
        return {"require": require, "platform": "rocm", "rocm_home": toolkit and toolkit["home"]}
    return {
        "require": require,
        "compat_dir": toolkit and toolkit["compat"],
        "toolkit_version": toolkit and toolkit["version"],
    }
