"""An SSH mesh with its own sshd, in which every node reaches every other."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ....module_utils._base.finding import Finding
from ....module_utils._base.sysroot import natural_order
from ....module_utils._components.ssh_mesh.files import PID_FILE, RUN_FOLDER, UNIT, MeshFolder, sshd_config
from ....module_utils._components.ssh_mesh.roster import NAME, active, is_valid
from ....module_utils._runtime.changes import unit_evidence
from ..._config.hostlist import compress
from ..._config.settings import SettingError
from ..._model.component import GARBLED, Component, Conflict, Node, NotUsable, Step
from ..._store.rosters import fleet_roster, merged

PEERS_TO_TRY = 2  # the second tells a fault of this node from one of its neighbour


@dataclass
class Place:
    """A node's place in the mesh."""

    roster: str  # the digest of the roster that it is to have
    absent: str  # the members that are not in this run
    peers: dict[str, int]  # the next nodes in the ring, with their ports
    removed: bool


class SshMesh(Component):
    name = "ssh_mesh"
    changes_system = True

    def automatic(self, node: Node) -> bool:
        return node.facts["scheduler"] is None or node.configures(self.name)

    def survey(self, nodes: Sequence[Node]) -> None:
        entries, digests, removed = {}, {}, set()
        for node in nodes:
            with contextlib.suppress(*GARBLED, NotUsable, Conflict):  # its own plan reports that
                removed.update(_removals(node))
                digests[node.name] = str(node.seen["components"]["ssh_mesh"]["roster_digest"])
                entries[node.name] = _entry(node)
        present = {name: entry for name, entry in entries.items() if entry and name not in removed}
        rosters = nodes[0].resolver.rosters
        held = {name: (rosters.get(name), count) for name, count in Counter(digests.values()).items()}
        fleet = fleet_roster(held.values(), present, removed)
        wanted = {name: merged(roster, fleet) for name, (roster, count) in held.items()}
        outcomes = {
            name: (rosters.put(roster), compress(set(active(roster)) - set(entries))) for name, roster in wanted.items()
        }
        ring = sorted(present, key=natural_order)
        position = {name: index for index, name in enumerate(ring)}
        for node in (node for node in nodes if node.name in digests):
            steps = range(1, max(2, min(PEERS_TO_TRY + 1, len(ring)))) if node.name in position else ()
            peers = (ring[(position[node.name] + step) % len(ring)] for step in steps)
            ports = {peer: present[peer]["port"] for peer in peers}
            node.surveyed[self.name] = Place(*outcomes[digests[node.name]], ports, node.name in removed)

    def plan(self, node: Node) -> Step:
        entry, seen = _entry(node), node.seen["components"]["ssh_mesh"]
        place, folder = node.surveyed[self.name], MeshFolder(node.prefix)
        inputs = {"user": seen["user"], "address": seen["address"], "port": node.settings["ssh_mesh_port"]}
        step = Step(f"{inputs['user']}:{inputs['port']}", {**inputs, "state": "present"}, {}, gentle=True)
        step.parameters = {"roster_file": node.resolver.rosters.path(place.roster), "new_keys": None, "peers": {}}
        if place.removed:
            step.version, step.inputs["state"] = "removed", "absent"
            return step
        step.inputs["roster"] = place.roster
        step.evidence = unit_evidence(UNIT) if node.facts["os"]["systemd"] else {"files": []}
        step.evidence["files"] += map(str, folder.written())
        step.evidence["daemons"] = {PID_FILE: "sshd"}
        step.evidence["paths"] = [RUN_FOLDER]
        # A run with other settings may write the files between our role and our receipt.
        step.evidence["texts"] = {str(folder.sshd_config): sshd_config(folder, **inputs)}
        step.parameters["peers"] = place.peers
        _plan_keys(node, step, place, has_keys=entry is not None)
        if place.absent:
            step.not_tested.append(f"mesh logins to {place.absent[:200]}, which are not in this run")
        return step


def _plan_keys(node: Node, step: Step, place: Place, has_keys: bool) -> None:
    made_for = (node.seen["components"]["ssh_mesh"]["keys"] or {}).get("made_for") or {}
    wanted = {"user": step.inputs["user"], "rotation": node.settings["ssh_mesh_rotation"] or made_for.get("rotation")}
    if has_keys and made_for == wanted:
        return
    if has_keys and place.absent and made_for.get("user") == wanted["user"]:
        summary = "new mesh keys wait, because nodes outside this run would not know them"
        remedy = "Run on the whole mesh, or name the nodes that are gone in ssh_mesh_remove."
        step.findings.append(Finding("deferred", "warning", summary, place.absent[:400], remedy))
        return
    step.drift = "it needs new keys"
    step.parameters.update(new_keys=wanted, prepares=True, changes_facts=True)


def _removals(node: Node) -> list[str]:
    return [name for item in node.settings["ssh_mesh_remove"] for name in re.split(r"[\s,]+", item) if name]


def _entry(node: Node) -> dict[str, Any] | None:
    """What the other nodes are told of this one; None until it has keys."""
    seen, settings = node.seen["components"]["ssh_mesh"], node.settings
    if not node.settings["gpufabric_manage_system"]:
        raise NotUsable("it changes the system")
    if settings["gpufabric_sliced"]:
        raise NotUsable("it needs the whole fleet, and this job is sliced", "Run it in a job that is not.")
    if not NAME.fullmatch(node.name):
        raise NotUsable("the node's name in the inventory cannot be a host name")
    if not 1024 <= settings["ssh_mesh_port"] <= 65535:
        raise SettingError("ssh_mesh_port must be between 1024 and 65535")
    if not re.fullmatch(r"\w[\w.@-]*", seen["user"] or "", re.ASCII):
        summary = f"the node has no user {settings['ssh_mesh_user'] or 'to run it as'}"
        raise Conflict("mesh_user_missing", summary, "", "Create the user, or correct ssh_mesh_user.")
    if not seen["address"]:
        summary = f"the node has no address {settings['ssh_mesh_address'] or 'that others could reach'}"
        raise Conflict(
            "mesh_address_missing", summary, "", "Set ssh_mesh_address to an address or network of the node's."
        )
    if not seen["keys"]:
        return None
    entry = {
        "address": seen["address"],
        "port": settings["ssh_mesh_port"],
        "slots": settings["slots"] or len(node.facts["gpus"]) or 1,
        **{key: seen["keys"][key] for key in ("host_key", "user_key")},
    }
    if not is_valid(node.name, {**entry, "serial": 1}):
        remedy = f"Check its slots, or delete {MeshFolder(node.prefix).keys} on the node."
        raise Conflict("mesh_member_invalid", "the node's keys, address or slots are malformed", "", remedy)
    return entry
