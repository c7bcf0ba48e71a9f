"""Rollback and uninstall on the controller: what to ask of each node, which may go ahead, and what came of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict, TypeVar, cast

from ...module_utils._base.finding import LONGEST_TEXT, Failure, Finding, garbled, has_error
from ...module_utils._base.homes import DEFAULT
from ...module_utils._observation.records import ReceiptState
from ...module_utils._operations.undo.records import PlaceAnswer, Traits, UndoAnswer, UndoRequest
from ...module_utils._runtime.context import deferral
from ...module_utils._runtime.records import Diff
from .._components.registry import COMPONENTS
from .._config.settings import ENVIRONMENT, SettingError, is_blank, words
from .._model.component import Component
from .._model.history import Inspection
from .._model.node import Node, Scope, torch_version
from .._model.plan import NodePlan
from .._model.report import ComponentEntry
from .._model.validation import Malformed, validated
from .._planning.environment_settings import ONLY
from .._planning.instructions import local_request
from .._planning.selection import is_own
from .._planning.shared_env import MOST_OBSTACLES
from .._planning.targets import node_of, seen_by_jobs
from .._store.resolver import Resolver
from .._store.state import HostState

_Answer = TypeVar("_Answer")
_LONGEST_VERSION = 400
_NOT_LOADED = "the previous versions' files were checked, and no kernel was run (verify.yml probes the node)"


class Turn(TypedDict):
    """When a node may change. One node changes a shared environment in turn 1. In turn 2 the others find it done."""

    number: int | None
    obstacles: list[str]  # what defers it
    leave: dict[str, str]  # shared environments that it must not change, with the reason


class Progress(TypedDict):
    """What the tasks of a run keep of one node."""

    request: UndoRequest
    answer: UndoAnswer | Failure  # to the preview, and then to the work
    turn: Turn


@dataclass
class Result:
    """A node's answer, with its host and its container taken together."""

    components: dict[str, ComponentEntry] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    diff: list[Diff] = field(default_factory=list)
    busy: list[str] = field(default_factory=list)
    shared: dict[str, tuple[str, list[str]]] = field(default_factory=dict)  # by identity: its path, and its users

    @property
    def writes_environment(self) -> bool:
        pending = (COMPONENTS[name] for name, entry in self.components.items() if entry["state"] == "pending")
        return any(one.scope is Scope.ENVIRONMENT and one.install != "prefix" for one in pending)

    @property
    def is_held_back(self) -> bool:
        return any(finding.status in ("failed", "deferred") for finding in self.findings)


def progress_of(state: HostState) -> Progress | None:
    """None for a node that could not be read."""
    return cast(Progress, state.read("undo")) or None


def no_turn() -> Turn:
    return {"number": None, "obstacles": [], "leave": {}}


def refuse_blank_list(names: object, setting: str = "gpufabric_components") -> None:
    """Elsewhere it counts as unset. Here that would remove everything, for a script that has listed nothing."""
    if names and is_blank(names):
        raise SettingError(f"{setting} is blank; name what to uninstall, or leave it out to remove all")


def undo_request(operation: Literal["rollback", "uninstall"], name: str, inspection: Inspection) -> UndoRequest:
    node = node_of(name, inspection, Resolver())
    settings, python = node.settings, node.facts["python"]
    torch = torch_version(python)
    asked, skipped = set(words(settings["gpufabric_components"])), set(words(settings["gpufabric_skip"]))
    everything = operation == "uninstall" and "auto" in asked
    named = [name for name in COMPONENTS if (everything or name in asked) and name not in skipped]
    own = _own_components(node, everything)
    if source := node.environment.observation.get("moves_from"):  # its receipts have yet to move
        settings = {**settings, ENVIRONMENT: None if source == DEFAULT else source}
    return {
        **local_request(settings),
        "operation": operation,
        "components": [name for name in named if name in own],
        "nothing_named": not named,
        "everything": everything and (len(own) == len(COMPONENTS) or bool(settings.get(ENVIRONMENT))),
        "going": {},
        "stay": [],
        "traits": {name: _traits(component) for name, component in COMPONENTS.items()},
        "python": {"site_packages": python["site_packages"], "torch": torch} if python else None,
        "node_name": node.registered_name,
        "keep_packages": settings["gpufabric_keep_packages"],
        "leave": {},
        "cached": [],
    }


def _own_components(node: Node, everything: bool) -> list[str]:
    """Of the node or its environment, those that this run may take back."""
    python_level = [name for name, one in COMPONENTS.items() if one.scope is Scope.ENVIRONMENT]
    if node.environment.environment_name:
        moving = node.environment.observation.get("moves_from") == DEFAULT
        return python_level if moving else [name for name in COMPONENTS if is_own(node, name)]
    if only := words(node.settings[ONLY]):
        return python_level if DEFAULT in only else []
    return [name for name in COMPONENTS if everything or is_own(node, name)]


def never_upgraded(inspections: Mapping[str, Inspection | Failure]) -> dict[str, list[str]]:
    """For each node, the components that an upgrade did not reach there. A rollback would take them back too far."""
    held: dict[tuple[str | None, str], dict[str, ReceiptState]] = defaultdict(dict)
    for node, inspection in inspections.items():
        if "finding" not in inspection:
            for name, receipt in seen_by_jobs(inspection)["receipts"].items():
                held[inspection["settings"].get(ENVIRONMENT), name][node] = receipt
    staying = defaultdict(list)
    for (_environment, name), receipts in held.items():
        goals = {goal for receipt in receipts.values() for goal in _goals(receipt)}
        moving = {node for node, receipt in receipts.items() if "previous" in receipt}
        there = {
            node for node, one in receipts.items() if not one["broken"] and goals & {one["digest"], one["version"]}
        }
        # Where each would go back to another's version, nothing tells which was upgraded.
        if moving - there or any("undone" in receipt for receipt in receipts.values()):
            for node in (node for node in there if "undone" not in receipts[node]):
                staying[node].append(name)
    return staying


def _goals(receipt: ReceiptState) -> list[str]:
    """The digest that it goes back to, or has gone back to; and for nodes of other kinds the version, if that tells."""
    if "previous" in receipt:
        digest, version, left = receipt["previous"]["digest"], receipt["previous"]["version"], receipt["version"]
        return list(filter(None, [digest, version if version != left else None]))
    if "undone" in receipt and receipt["undone"]["digest"]:
        told = receipt["version"] != receipt["undone"]["version"]
        return list(filter(None, [receipt["digest"], receipt["version"] if told else None]))
    return []


def _traits(component: Component) -> Traits:
    return {
        "install": component.install,
        "in_container": component.scope is Scope.ENVIRONMENT,
        "changes_system": component.changes_system,
        "loads": list(component.loads),
    }


def checked_answer(record: type[_Answer], reply: Mapping[str, object]) -> _Answer | Failure:
    """reply is what the action got of the module undo or prune. The module's own answer may be a failure too."""
    answer = reply.get("answer", reply)
    try:
        if isinstance(answer, dict) and "finding" in answer:
            return validated(Failure, answer)
        return validated(record, answer)
    except Malformed as fault:
        return {"finding": garbled(fault).record()}


def result_of(progress: Progress) -> Result:
    request, answer, result = progress["request"], progress["answer"], Result()
    if "finding" in answer:
        return Result(findings=[Finding.from_node(cast(Failure, answer)["finding"])])
    for place in answer["places"]:
        _add_place(result, place)
    if answer["busy"] and answer["busy"]["state"] is not False and not request["context"]["allow_busy"]:
        result.busy = answer["busy"]["reasons"] or ["it may be busy"]
    if request["operation"] == "rollback" and request.get("nothing_named", not request["components"]):
        offered = "\n".join(line for place in answer["places"] for line in place["candidates"])[:LONGEST_TEXT]
        summary, remedy = "no component was named to roll back", "Name them in gpufabric_components."
        result.findings.append(Finding("nothing_named", "error", summary, offered or "none can be", remedy))
    return result


def _add_place(result: Result, place: PlaceAnswer) -> None:
    for name in (name for name in COMPONENTS if name in place["components"]):
        entry = place["components"][name]
        result.components[name] = {
            "state": entry["state"],
            "reason": entry["reason"],
            "version": entry["version"] and entry["version"][:_LONGEST_VERSION],
            "installed": entry["installed"] and entry["installed"][:_LONGEST_VERSION],
        }
    result.findings += map(Finding.from_node, place["findings"])
    if place["kept"]:
        kept = "\n".join(f"{what}: {why}" for what, why in sorted(place["kept"].items()))[:LONGEST_TEXT]
        result.findings.append(Finding("kept", "info", "some things are kept", kept, "Remove them if you wish."))
    result.diff += (  # only these keys, since Ansible acts on others
        Diff(
            before_header=one.get("before_header", ""),
            after_header=one.get("after_header", ""),
            before=one["before"],
            after=one["after"],
        )
        for one in place["diff"]
    )
    result.shared.update({identity: (site, users) for site, (identity, users) in place["shared"].items()})


def schedule(
    requests: Mapping[str, UndoRequest], previews: Mapping[str, Result], hosts: Mapping[str, str] | None = None
) -> dict[str, Turn]:
    """hosts has the node of each named environment."""
    turns = {
        name: Turn(number=1 if preview.diff else None, obstacles=list(preview.busy), leave={})
        for name, preview in previews.items()
    }
    groups = defaultdict(list)
    for name, preview in previews.items():
        for identity in preview.shared:
            groups[identity].append(name)
    for identity, group in groups.items():
        _share(identity, group, requests, previews, turns)
    for name, host in (hosts or {}).items():
        if (
            name in turns
            and host in turns
            and requests[host]["components"]
            and (turns[name]["number"] or turns[host]["number"])
        ):
            turns[host]["number"] = 2  # after its environments, and also if only they leave something to clear away
    for name, turn in turns.items():
        turn["obstacles"] = turn["obstacles"] if turn["number"] and not has_error(previews[name].findings) else []
        turn["number"] = None if turn["obstacles"] or previews[name].is_held_back else turn["number"]
    return turns


def _share(
    identity: str,
    group: list[str],
    requests: Mapping[str, UndoRequest],
    previews: Mapping[str, Result],
    turns: dict[str, Turn],
) -> None:
    writers = [name for name in group if previews[name].writes_environment and not _goes_alone(requests[name])]
    registered = {user for name in group for user in previews[name].shared[identity][1]}
    absent = sorted(registered - {requests[name]["node_name"] for name in group})[:MOST_OBSTACLES]
    unready = [name for name in group if previews[name].busy or previews[name].is_held_back][:MOST_OBSTACLES]
    for name in writers:
        request, turn = requests[name], turns[name]
        turn["number"] = turn["number"] if name == writers[0] else 2
        gives_it_up = any(COMPONENTS[component].joins_environment for component in request["components"])
        if absent and request["operation"] == "uninstall" and gives_it_up:
            turn["leave"][previews[name].shared[identity][0]] = f"{', '.join(absent)} still use it"
            continue
        turn["obstacles"] += (f"{other} shares the environment and is busy or refused" for other in unready)
        if not request["context"]["allow_busy"]:
            turn["obstacles"] += (f"{other} shares the environment and is not in this run" for other in absent)


def _goes_alone(request: UndoRequest) -> bool:
    """In a rollback of releases, each node selects its own."""
    named = (COMPONENTS[name] for name in request["components"])
    alone = all(one.switches_alone for one in named if one.scope is Scope.ENVIRONMENT and one.install != "prefix")
    return request["operation"] == "rollback" and alone and not request["context"].get("container")


def conclusion(name: str, inspection: Inspection | Failure, progress: Progress | None) -> NodePlan:
    plan = NodePlan()
    if progress:
        operation, result = progress["request"]["operation"], result_of(progress)
        plan.findings, plan.entry["components"] = result.findings, result.components
        if obstacles := progress["turn"]["obstacles"]:
            plan.findings = [deferral(f"the {operation}", obstacles).finding._replace(severity="warning")]
            for entry in (entry for entry in result.components.values() if entry["state"] == "pending"):
                entry["state"] = "deferred"
        if operation == "rollback" and any(entry["state"] == "applied" for entry in result.components.values()):
            plan.entry["not_tested"] = [_NOT_LOADED]
    if "finding" in inspection:
        plan.findings.append(Finding.from_node(inspection["finding"]))
    else:
        plan.entry["facts"] = node_of(name, inspection, Resolver()).facts
    return plan
