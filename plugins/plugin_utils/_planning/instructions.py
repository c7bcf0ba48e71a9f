"""A node's part of the plan, in the form that its roles and probes read."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Any

from ...module_utils._base.secrets import MASK
from ...module_utils._build.store import local_store
from ...module_utils._components.aiter import observe as aiter
from ...module_utils._components.extras import observe as extras
from ...module_utils._components.sglang_rocm import observe as sglang_rocm
from .._components.registry import COMPONENTS
from .._config.settings import context_options, words
from .._model.component import Artifact, Node, Step
from .._recipes.builds import build_host
from .bundle_use import build_deliveries, bundled_record, step_deliveries
from .planner import Decision, NodePlan
from .targets import view_for


def observe_request(settings: dict[str, Any], names: list[str], known_rosters: list[str]) -> dict[str, Any]:
    mesh = {"user": settings["ssh_mesh_user"], "address": settings["ssh_mesh_address"], "names": names}
    requests = {
        "aiter": aiter.request(settings),
        "extras": extras.request(settings),
        "sglang_rocm": sglang_rocm.request(settings),
    }
    may_mesh = {"auto", "ssh_mesh"} & set(words(settings["gpufabric_components"]))
    return {
        "components": {
            "rdma": {},
            "gdrcopy": {},
            "gpu_clocks": {},
            "job_env": {},
            **({"ssh_mesh": {**mesh, "known": known_rosters}} if may_mesh else {}),
        },
        "prefix": settings["gpufabric_prefix"],
        "container": _container(settings),
        "target": {
            **{name: settings[f"gpufabric_{name}"] for name in ("python", "cuda_home", "rocm_home")},
            "sources": [path for name, path in settings.items() if name.endswith("_remote_src") and path],
            "components": {name: request for name, request in requests.items() if request is not None},
        },
        "timeout": settings["gpufabric_probe_timeout"],
    }


def _container(settings: dict[str, Any]) -> list[str] | None:
    name = settings["gpufabric_container"]
    return [name, settings["gpufabric_container_engine"]] if name else None


def changes_facts(steps: dict[str, Any]) -> bool:
    """Whether the fleet must be planned again once the first roles have run."""
    return any(step.get("changes_facts") for step in steps.values())


def orders_for(plan: NodePlan) -> dict[str, Any]:
    node = plan.node
    if node is None:
        return {"steps": {}, "deferred": {}, "duties": {}, "probes": None}
    duties = defaultdict(list)
    for duty in plan.duties:
        order = artifact_order(view_for(duty.component, node), duty.artifact)
        duties[duty.component].append({**order, "elected": duty.build, "for_others": duty.for_others})
    return {
        "steps": {
            name: _step_order(name, view_for(name, node), node.steps[name], plan.decisions[name])
            for name in plan.runnable
        },
        "deferred": {name: plan.decisions[name].waiting for name in plan.with_state("deferred")},
        "planned": list(plan.decisions),
        "duties": duties,
        "undoes": [name for name in plan.runnable if plan.decisions[name].undoes],
        "pruning": _pruning(plan, node),
        "probes": _probes(node),
        "has_secrets": MASK in json.dumps(node.settings),
        "refused": [finding.record() for finding in plan.findings if finding.id.startswith("bundle_")],
        "context": context_options(node.settings),
    }


def _step_order(name: str, node: Node, step: Step, decision: Decision) -> dict[str, Any]:
    return {
        **step.inputs,
        **step.parameters,
        "version": step.version,
        "digest": decision.digest,
        "evidence": step.evidence,
        "commits": step.commits,
        "needs": decision.needs,
        "ties": {"needs": decision.needs, "built_for": _built_for(step)},
        "ledger": _ledger(name, node, step) if decision.writer else None,
        "shared": node.sharing.identity if node.sharing and step.in_environment else None,
        "writer": decision.writer,
        "deliveries": step_deliveries(name, node, step, decision.writer),
        "artifact_order": step.artifact and artifact_order(node, step.artifact),
    }


def _built_for(step: Step) -> dict[str, Any]:
    proof = (step.parameters.get("package") or {}).get("proof") or {}
    platform = step.artifact.inputs["platform"] if step.artifact else {}
    return {
        "torch": proof.get("torch") or platform.get("python", [None, None])[1],
        "nvshmem": proof.get("nvshmem"),
        "nvshmem_path": platform.get("nvshmem"),
    }


def _ledger(name: str, node: Node, step: Step) -> dict[str, Any] | None:
    """The environment, for the roles that put packages straight into it."""
    adds = step.in_environment if name == "extras" else name == "python_env" and step.inputs["torch"]
    return {key: node.target_python[key] for key in ("executable", "site_packages", "uid")} if adds else None


def local_request(settings: dict[str, Any]) -> dict[str, Any]:
    """For work that fetches nothing, so no address goes to the node."""
    names = ("prefix", "allow_busy", "manage_system", "lock_timeout", "container", "container_engine")
    return {
        "context": {name: settings[f"gpufabric_{name}"] for name in names},
        "build_dir": settings["gpufabric_build_dir"] or f"{settings['gpufabric_prefix']}/build",
    }


def _pruning(plan: NodePlan, node: Node) -> dict[str, Any]:
    """Only where work is done anyway, and an earlier version is there."""
    requests = {}
    for name in {*plan.runnable, *(duty.component for duty in plan.duties if duty.build)}:
        step = node.steps[name] if name in plan.runnable else None
        has_releases = step and step.evidence.get("releases") and name in node.seen["receipts"]
        if has_releases or any(artifact.startswith(f"{name}-") for artifact in node.artifacts):
            request = requests[name] = {**local_request(node.settings), "component": name}
            if not COMPONENTS[name].python_level:
                request["context"]["container"] = None
            # In a shared environment, only a run that has found all its users idle.
            others_idle = not (node.sharing and node.settings["gpufabric_allow_busy"])
            request["releases"] = bool(step) and plan.decisions[name].writer and others_idle
            request["spare"] = [duty.artifact.name for duty in plan.duties]
            request["keep"] = node.settings["gpufabric_keep_versions"]
    return requests


def artifact_order(node: Node, artifact: Artifact) -> dict[str, Any]:
    return {
        "name": artifact.name,
        "fresh": artifact.fresh,
        "store": node.settings["gpufabric_store"],
        "bundle": node.settings["gpufabric_bundle"],
        "bundled": bundled_record(node, artifact),
        "deliveries": build_deliveries(node, artifact),
        "path": str(local_store(node.prefix).archive(artifact.name)),
        "build": {"recipe": artifact.recipe, "inputs": artifact.inputs, "host": build_host(node, artifact.uses)},
    }


def _probes(node: Node) -> dict[str, Any]:
    facts, settings = node.facts, node.settings
    peers = None
    if facts["gpus"] and facts["driver"] and not facts["driver"]["error"]:
        toolkit = facts["toolkit"] or {}
        peers = {
            "require": settings["gpufabric_peer_access"],
            "compat_dir": toolkit.get("compat"),
            "toolkit_version": toolkit.get("version"),
        }
        if facts["platform"] == "rocm":
            peers = {"require": peers["require"], "platform": "rocm", "rocm_home": toolkit.get("home")}
    mesh = node.steps.get("ssh_mesh")
    return {
        "logins": mesh and {"user": mesh.inputs["user"], "peers": list(mesh.parameters["peers"])},
        "peers": peers,
        "container": _container(settings) if "container" in facts else None,
        "verbs": "rdma" in node.steps,
        "allow_busy": settings["gpufabric_allow_busy"],
        "timeout": settings["gpufabric_probe_timeout"],
    }
