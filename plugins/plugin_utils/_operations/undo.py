"""Rollback and uninstall on the controller: what to ask of each node, which may go ahead, and what came of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from ...module_utils._base.finding import LONGEST_TEXT, Finding, garbled, has_error
from ...module_utils._operations.undo.uninstall import WHEELS
from ...module_utils._runtime.context import deferral
from .._components.registry import COMPONENTS
from .._config.settings import words
from .._model.history import Inspection
from .._model.node import Node, Scope
from .._model.plan import NodePlan
from .._model.validation import GARBLED
from .._planning.instructions import local_request
from .._planning.shared_env import MOST_OBSTACLES
from .._planning.targets import node_of
from .._store.resolver import Resolver

_IN_ENVIRONMENT = {"python_env", "extras", *WHEELS}
_STATES = ("current", "applied", "pending", "deferred", "left_out", "refused", "failed")
_NOT_LOADED = "the previous versions' files were checked, and no kernel was run (verify.yml probes the node)"


@dataclass
class Answer:
    """What a node says of its preview or its work, as checked text."""

    components: dict[str, dict[str, Any]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    diff: list[dict[str, str]] = field(default_factory=list)
    busy: list[str] = field(default_factory=list)
    shared: dict[str, tuple[str, list[str]]] = field(default_factory=dict)  # by identity: its path, and its users

    @property
    def writes_environment(self) -> bool:
        return any(entry["state"] == "pending" for name, entry in self.components.items() if name in _IN_ENVIRONMENT)


def undo_request(operation: str, name: str, observed: Mapping[str, Any]) -> dict[str, Any]:
    node = _node(name, observed)
    settings, python = node.settings, node.facts["python"]
    asked, skipped = set(words(settings["gpufabric_components"])), set(words(settings["gpufabric_skip"]))
    everything = operation == "uninstall" and "auto" in asked
    return {
        **local_request(settings),
        "operation": operation,
        "components": [name for name in COMPONENTS if (everything or name in asked) and name not in skipped],
        "everything": everything and not skipped,
        "python_level": [name for name, component in COMPONENTS.items() if component.scope is Scope.ENVIRONMENT],
        "python": python
        and {"site_packages": python["site_packages"], "torch": (python["torch"] or {}).get("version")},
        "node_name": node.registered_name,
        "keep_packages": settings["gpufabric_keep_packages"],
    }


def read_reply(request: Mapping[str, Any], reply: Mapping[str, Any]) -> Answer:
    try:
        if finding := reply.get("finding") or reply["answer"].get("finding"):
            return Answer(findings=[Finding.from_node(finding)])
        answer, places, busy = Answer(), reply["answer"]["places"], reply["answer"]["busy"]
        for place in places:
            _read_place(answer, place)
        if busy and busy["state"] is not False and not request["context"]["allow_busy"]:
            answer.busy = [*map(str, busy["reasons"])] or ["it may be busy"]
        if request["operation"] == "rollback" and not request["components"]:
            offered = "\n".join(str(line) for place in places for line in place["candidates"])[:LONGEST_TEXT]
            summary, remedy = "no component was named to roll back", "Name them in gpufabric_components."
            answer.findings.append(Finding("nothing_named", "error", summary, offered or "none can be", remedy))
    except GARBLED as error:
        return Answer(findings=[garbled(error)])
    return answer


def _read_place(answer: Answer, place: Mapping[str, Any]) -> None:
    for name in (name for name in COMPONENTS if name in place["components"]):
        entry = place["components"][name]
        texts = {key: entry[key] if entry[key] is None else str(entry[key])[:400] for key in ("version", "installed")}
        answer.components[name] = {
            "state": _STATES[_STATES.index(entry["state"])],
            "reason": str(entry["reason"]),
            **texts,
        }
    answer.findings += map(Finding.from_node, place["findings"])
    if place["kept"]:
        kept = "\n".join(f"{what}: {why}" for what, why in sorted(place["kept"].items()))[:LONGEST_TEXT]
        answer.findings.append(Finding("kept", "info", "some things are kept", kept, "Remove them if you wish."))
    sides = ("before_header", "after_header", "before", "after")
    answer.diff += ({key: str(diff[key]) for key in sides} for diff in place["diff"])
    for site, (identity, users) in place["shared"].items():
        answer.shared[str(identity)] = (site, [*map(str, users)])


def schedule(requests: Mapping[str, Mapping[str, Any]], previews: Mapping[str, Answer]) -> dict[str, dict[str, Any]]:
    """Each node's `turn`, or the `obstacles` that defer it; and the shared environments that it must `leave` alone.

    One node changes a shared environment in the first turn. The others then find it done.
    """
    orders: dict[str, dict[str, Any]] = {
        name: {"turn": 1 if preview.diff else None, "obstacles": list(preview.busy), "leave": {}}
        for name, preview in previews.items()
    }
    groups = defaultdict(list)
    for name, preview in previews.items():
        for identity in preview.shared:
            groups[identity].append(name)
    for identity, group in groups.items():
        _share(identity, group, requests, previews, orders)
    for name, order in orders.items():
        order["obstacles"] = order["obstacles"] if order["turn"] and not has_error(previews[name].findings) else []
        order["turn"] = None if order["obstacles"] or _is_held(previews[name]) else order["turn"]
    return orders


def _is_held(preview: Answer) -> bool:
    return any(finding.status in ("failed", "deferred") for finding in preview.findings)


def _share(
    identity: str,
    group: list[str],
    requests: Mapping[str, Mapping[str, Any]],
    previews: Mapping[str, Answer],
    orders: dict[str, dict[str, Any]],
) -> None:
    writers = [name for name in group if previews[name].writes_environment]
    registered = {user for name in group for user in previews[name].shared[identity][1]}
    absent = sorted(registered - {requests[name]["node_name"] for name in group})[:MOST_OBSTACLES]
    unready = [name for name in group if previews[name].busy or _is_held(previews[name])][:MOST_OBSTACLES]
    for name in writers:
        request, order = requests[name], orders[name]
        order["turn"] = order["turn"] if name == writers[0] else 2
        if absent and request["operation"] == "uninstall" and "python_env" in request["components"]:
            order["leave"][previews[name].shared[identity][0]] = f"{', '.join(absent)} still use it"
            continue
        order["obstacles"] += (f"{other} shares the environment and is busy or refused" for other in unready)
        if not request["context"]["allow_busy"]:
            order["obstacles"] += (f"{other} shares the environment and is not in this run" for other in absent)


def conclusion(name: str, observed: Mapping[str, Any], record: Mapping[str, Any]) -> NodePlan:
    """record has the node's `request`, its last `reply` and its `obstacles`."""
    plan = NodePlan()
    if "reply" in record:
        operation, answer = record["request"].get("operation"), read_reply(record["request"], record["reply"])
        plan.findings, plan.entry["components"] = answer.findings, answer.components
        if record.get("obstacles"):
            plan.findings = [deferral(f"the {operation}", record["obstacles"]).finding._replace(severity="warning")]
            for entry in (entry for entry in answer.components.values() if entry["state"] == "pending"):
                entry["state"] = "deferred"
        if operation == "rollback" and any(entry["state"] == "applied" for entry in answer.components.values()):
            plan.entry["not_tested"] = [_NOT_LOADED]
    try:
        if observed.get("finding"):
            plan.findings.append(Finding.from_node(observed["finding"]))
        else:
            plan.entry["facts"] = dict(_node(name, observed).facts)
    except GARBLED as error:
        plan.findings.append(garbled(error))
    return plan


def _node(name: str, observed: Mapping[str, Any]) -> Node:
    return node_of(name, cast(Inspection, observed), Resolver())
