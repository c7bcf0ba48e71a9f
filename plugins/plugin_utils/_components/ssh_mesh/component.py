"""An SSH mesh with its own sshd, in which every node reaches every other."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, cast

from ....module_utils._base.finding import Finding
from ....module_utils._base.sysroot import natural_order
from ....module_utils._components.ssh_mesh.files import PID_FILE, RUN_FOLDER, SSHD, UNIT, MeshFolder, sshd_config
from ....module_utils._components.ssh_mesh.findings import ENTRIES
from ....module_utils._components.ssh_mesh.logins import Login
from ....module_utils._components.ssh_mesh.observe import Observed
from ....module_utils._components.ssh_mesh.roster import MOST_USERS, NAME, USER, active, is_valid
from ....module_utils._receipts.units import unit_evidence
from ..._config import hostlist
from ..._config.hostlist import compress
from ..._config.pins import os_packages
from ..._config.settings import SettingError, Settings, words
from ..._model.component import Component, Inquiry, Judgement, Verdicts
from ..._model.node import Target
from ..._model.refusals import Conflict, NotUsable, Refusal
from ..._model.resolver import Documents
from ..._model.step import Download, Step
from ..._recipes.downloads import os_package_downloads
from .logins import judge_logins
from .rosters import fleet_roster, merged, store_roster, stored_roster

MOST_KNOWN_ROSTERS = 20
MOST_REMOVALS = 100_000
PEERS_TO_TRY = 2  # the second tells a fault of this node from one of its neighbour


@dataclass
class Place:
    """A node's place in the mesh."""

    roster: str  # the digest of the roster that it is to have
    has_other_roster: bool
    absent: str  # the members that are not in this run
    peers: dict[str, int]  # the next nodes in the ring, with their ports
    removed: bool
    strangers: str  # the names to remove that neither the mesh nor this run knows


class SshMesh(Component):
    name = "ssh_mesh"
    remembered = ("ssh_mesh_user", "ssh_mesh_users", "ssh_mesh_port", "ssh_mesh_address")
    fleet_wide = True
    probes = dict[str, Login]
    observes = Observed
    changes_system = True

    def request(self, inquiry: Inquiry) -> Mapping[str, object] | None:
        settings, known = inquiry.settings, inquiry.documents.names()[:MOST_KNOWN_ROSTERS]
        if {"auto", self.name}.isdisjoint(words(settings["gpufabric_components"])):
            return None
        user, address = settings["ssh_mesh_user"], settings["ssh_mesh_address"]
        return {
            "user": user,
            "address": address,
            "names": inquiry.host_names,
            "known": known,
            "others": _named_users(settings),
        }

    def for_keeping(self, observed: object, documents: Documents) -> object:
        mesh = cast(Observed, observed)
        if mesh["roster"] is not None:
            store_roster(documents, mesh["roster"])
        return {**mesh, "roster": None}

    def automatic(self, target: Target) -> bool:
        return target.facts["scheduler"] is None or target.configures(self.name)

    def survey(self, targets: Sequence[Target]) -> Mapping[str, Place]:
        entries, removals = {}, set()
        digests = {target.node.name: target.observed(self.name, Observed)["roster_digest"] for target in targets}
        for target in targets:
            with contextlib.suppress(Refusal, SettingError):  # its own plan reports that
                removals.add(_removals(target))
                entries[target.node.name] = _entry(target)
        removed = {name for names in removals for name in names}
        present = {name: entry for name, entry in entries.items() if entry and name not in removed}
        documents = targets[0].node.resolver.documents
        held = {name: (stored_roster(documents, name), count) for name, count in Counter(digests.values()).items()}
        fleet = fleet_roster(held.values(), present, removed)
        wanted = {name: merged(roster, fleet) for name, (roster, count) in held.items()}
        strangers = compress(removed.difference(digests, *wanted.values()))
        outcomes = {
            name: (
                store_roster(documents, roster),
                held[name][0] not in ({}, roster),
                compress(set(active(roster)) - set(entries)),
            )
            for name, roster in wanted.items()
        }
        ring = sorted(present, key=natural_order)
        position, places = {name: index for index, name in enumerate(ring)}, {}
        for name, held_digest in digests.items():
            hops = range(1, max(2, min(PEERS_TO_TRY + 1, len(ring)))) if name in position else ()
            peers = (ring[(position[name] + hop) % len(ring)] for hop in hops)
            places[name] = Place(
                *outcomes[held_digest], {peer: present[peer]["port"] for peer in peers}, name in removed, strangers
            )
        return places

    def plan(self, target: Target) -> Step:
        entry, observed = _entry(target), target.observed("ssh_mesh", Observed)
        place, folder = cast(Place, target.surveyed[self.name]), MeshFolder(target.prefix)
        inputs = {"user": observed["user"], "address": observed["address"], "port": target.settings["ssh_mesh_port"]}
        if others := _others(target):  # only then, so that a mesh of one user keeps its digest
            inputs["others"] = others
        step = Step(
            f"{','.join([inputs['user'], *others])}:{inputs['port']}",
            {**inputs, "state": "present"},
            {},
            safe_while_busy=True,
        )
        step.parameters = {"roster_file": target.node.resolver.documents.path(place.roster), "new_keys": None}
        step.parameters["replaces"] = observed["roster_digest"]
        if _removals(target) and place.strangers:
            step.findings.append(ENTRIES["mesh_member_unknown"].finding(place.strangers))
        step.downloads = partial(_downloads, target, step)
        if place.removed:
            step.version, step.inputs["state"] = "removed", "absent"
            return step
        step.inputs["roster"] = place.roster
        step.evidence = unit_evidence(UNIT) if target.facts["os"]["systemd"] else {"files": []}
        step.evidence["files"] += map(str, folder.written(others))
        step.evidence["daemons"] = {PID_FILE: "sshd"}
        step.evidence["paths"] = [RUN_FOLDER]
        step.effects.ports = [target.settings["ssh_mesh_port"]]
        step.effects.packages = dict(zip(os_packages("ssh"), ("/usr/bin/ssh", SSHD), strict=True))
        # A run with other settings may write the files between our role and our receipt.
        step.evidence["texts"] = {str(folder.sshd_config): sshd_config(folder, **inputs)}
        if place.has_other_roster:  # whatever the receipt says, for the same reason
            step.drift = "its list of members is out of date"
        step.probe = {"user": inputs["user"], "peers": list(place.peers), "ports": place.peers, "others": others}
        _plan_keys(target, step, place, has_keys=entry is not None)
        if place.absent:
            step.not_tested.append(f"mesh logins to {place.absent[:200]}, which are not in this run")
        return step

    def judge(self, target: Target, answer: object) -> Judgement:
        return judge_logins(target, cast(Place, target.surveyed[self.name]).peers, cast(dict[str, Login], answer))

    def note(self, target: Target, verdicts: Verdicts) -> Mapping[str, object] | None:
        receipt = target.receipts.get(self.name)
        if not receipt or receipt["version"] == "removed" or not target.has_observed(self.name):
            return None
        observed = target.observed(self.name, Observed)
        roster, before = observed["roster_digest"], observed.get("unhealthy")
        if roster not in verdicts.worked_out:  # nearly every node has the same
            members = active(stored_roster(target.node.resolver.documents, roster)) if verdicts.unhealthy else {}
            verdicts.worked_out[roster] = verdicts.unhealthy.intersection(members)
        unhealthy = {name for name in before or () if name not in verdicts.healthy} | verdicts.worked_out[roster]
        if before is not None and unhealthy == set(before):
            return None
        return {"prefix": target.prefix, "unhealthy": sorted(unhealthy)}

    def known_nodes(self, targets: Sequence[Target]) -> int:
        observed = (target.observed(self.name, Observed) for target in targets if target.has_observed(self.name))
        commonest = Counter(mesh["roster_digest"] for mesh in observed).most_common(1)
        return len(active(stored_roster(targets[0].node.resolver.documents, commonest[0][0]))) if commonest else 0


def _downloads(target: Target, step: Step) -> Iterator[Download]:
    packages = os_package_downloads(target, os_packages("ssh"), [SSHD, "/usr/bin/ssh"])
    return (replace(download, in_place=not step.prepares) for download in packages)


def _plan_keys(target: Target, step: Step, place: Place, has_keys: bool) -> None:
    keys = target.observed("ssh_mesh", Observed)["keys"]
    made_for = keys["made_for"] if keys else None
    rotation = target.settings["ssh_mesh_rotation"] or (made_for["rotation"] if made_for else None)
    wanted = {"user": step.inputs["user"], "rotation": rotation}
    same_users = keys is not None and set(keys.get("user_keys", ())) == set(_others(target))
    if has_keys and made_for == wanted and same_users:
        return
    if has_keys and place.absent and made_for and made_for["user"] == wanted["user"] and made_for != wanted:
        summary = "new mesh keys wait, because nodes outside this run would not know them"
        remedy = "Run on the whole mesh, or name the nodes that are gone in ssh_mesh_remove."
        step.findings.append(Finding("deferred", "warning", summary, place.absent[:400], remedy))
        if same_users:
            return
        wanted = {**made_for}
    step.drift = "it needs new keys" if has_keys else "its keys are missing or damaged"
    step.parameters["new_keys"] = wanted
    step.effects.actions.append("make new keys")
    step.prepares = step.changes_facts = True


def _named_users(settings: Settings) -> list[str]:
    return sorted({name for item in settings["ssh_mesh_users"] for name in re.split(r"[\s,;]+", item) if name})


def _others(target: Target) -> list[str]:
    observed, named = target.observed("ssh_mesh", Observed), _named_users(target.settings)
    if len(named) > MOST_USERS or not all(map(USER.fullmatch, named)):
        raise SettingError(f"ssh_mesh_users must be at most {MOST_USERS} users' names, not {named!r:.200}")
    if missing := [name for name in named if name in observed.get("missing_users", ())]:
        summary = f"the node has no user {', '.join(missing)}"
        raise Conflict("mesh_user_missing", summary, "", "Create the user, or correct ssh_mesh_users.")
    return [name for name in named if name != observed["user"]]


def _removals(target: Target) -> frozenset[str]:
    # Ansible has cut a text at every comma, also within brackets.
    return _expanded(",".join(target.settings["ssh_mesh_remove"]))


@lru_cache(maxsize=8)  # every node has the same
def _expanded(text: str) -> frozenset[str]:
    patterns = hostlist.split(re.sub(r"[\s,]+", ",", text))
    try:
        count = sum(map(hostlist.count, patterns))
    except ValueError as error:
        raise SettingError(f"ssh_mesh_remove cannot be {text[:200]!r}: {error}") from None
    if count > MOST_REMOVALS:
        raise SettingError(f"ssh_mesh_remove stands for {count} names, and may have at most {MOST_REMOVALS}")
    return frozenset(name for pattern in patterns for name in hostlist.expand(pattern))


def _entry(target: Target) -> dict[str, Any] | None:
    """What the other nodes are told of this one; None until it has keys."""
    observed, settings = target.observed("ssh_mesh", Observed), target.settings
    if not target.settings["gpufabric_manage_system"]:
        raise NotUsable("it changes the system")
    if settings["gpufabric_sliced"]:
        raise NotUsable("it needs the whole fleet, and this job is sliced", "Run it in a job that is not.")
    if not NAME.fullmatch(target.node.name):
        raise NotUsable("the node's name in the inventory cannot be a host name")
    if not 1024 <= settings["ssh_mesh_port"] <= 65535:
        raise SettingError("ssh_mesh_port must be between 1024 and 65535")
    if not re.fullmatch(r"\w[\w.@-]*", observed["user"] or "", re.ASCII):
        summary = f"the node has no user {settings['ssh_mesh_user'] or 'to run it as'}"
        raise Conflict("mesh_user_missing", summary, "", "Create the user, or correct ssh_mesh_user.")
    if not observed["address"]:
        summary = f"the node has no address {settings['ssh_mesh_address'] or 'that others could reach'}"
        raise Conflict(
            "mesh_address_missing", summary, "", "Set ssh_mesh_address to an address or network of the node's."
        )
    if not observed["keys"]:
        return None
    entry = {
        "address": observed["address"],
        "port": settings["ssh_mesh_port"],
        "slots": (len(target.facts["gpus"]) or 1) if settings["slots"] is None else settings["slots"],
        **{key: observed["keys"][key] for key in ("host_key", "user_key")},
    }
    if user_keys := observed["keys"].get("user_keys"):
        entry["user_keys"] = user_keys
    if not is_valid(target.node.name, {**entry, "serial": 1}):
        remedy = f"Check its slots, or delete {MeshFolder(target.prefix).keys} on the node."
        raise Conflict("mesh_member_invalid", "the node's keys, address or slots are malformed", "", remedy)
    return entry
