"""Checks of whether the ranks on other nodes can connect to this node's.

On a machine that works alone, a firewall or NCCL over loopback is no fault. A node can tell that it is one of several
by its rails or its scheduler; for the other nodes the controller asks again, with the fleet in view.
"""

from __future__ import annotations

from typing import Iterator

from .._facts.network import GLOO_INTERFACE, LOCAL_ONLY
from .._facts.records import SocketVariable
from .checklist import Checklist
from .host_view import network_of, own_rails
from .subject import Subject

CHECKS: Checklist[None] = Checklist()


def in_a_cluster(node: Subject) -> bool:
    return bool(own_rails(node) or node.facts["scheduler"])


def closed_ports(node: Subject) -> Iterator[str]:
    health = node.facts["host_health"]
    if health and node.facts["gpus"] and (firewall := health.get("firewall")):
        ports = f"{firewall['first_port']} to {firewall['last_port']}"
        yield f"{firewall['name']} is on, {firewall['policy']}, and no rule admits the TCP ports {ports}"


def local_interfaces(node: Subject) -> Iterator[str]:
    for name, fixed in _variables(node).items():
        if fixed["selects"] and LOCAL_ONLY.fullmatch(fixed["selects"][0]):
            yield f"{fixed['source']} has {name}={fixed['value']}, which selects {fixed['selects'][0]}"


def _variables(node: Subject) -> dict[str, SocketVariable]:
    return network_of(node)["variables"] if node.facts["gpus"] else {}


@CHECKS.check(
    "firewall_blocks_jobs",
    "warning",
    "the firewall refuses the ephemeral ports on which NCCL and Gloo listen",
    "Admit the other nodes on every TCP port, with ufw allow from SUBNET; or with firewall-cmd --permanent "
    "--zone=trusted --add-source=SUBNET and firewall-cmd --reload.",
    hides=("single_node_only",),
)
def _firewall_blocks_jobs(node: Subject) -> Iterator[str]:
    if in_a_cluster(node):
        yield from closed_ports(node)


@CHECKS.check(
    "socket_interface_local",
    "warning",
    "the network interface that is fixed for every job cannot be reached from other nodes",
    "Remove the line, or name the interface that joins the nodes. A list that starts with ^ replaces NCCL's own "
    "exclusions, so it must have them too: ^lo,docker.",
    hides=("single_node_only",),
)
def _socket_interface_local(node: Subject) -> Iterator[str]:
    if in_a_cluster(node):
        yield from local_interfaces(node)


@CHECKS.check(
    "single_node_only",
    "info",
    "jobs can run on this node, but cannot span it and others",
    "Nothing, if it works alone. Otherwise admit the other nodes in the firewall, or remove the line that is named.",
)
def _single_node_only(node: Subject) -> Iterator[str]:
    if not in_a_cluster(node):
        yield from (*closed_ports(node), *local_interfaces(node))


@CHECKS.check(
    "socket_interface_missing",
    "warning",
    "the network interface that is fixed for every job is not on this node",
    "Remove the line, or name an interface that ip -brief address shows.",
)
def _socket_interface_missing(node: Subject) -> Iterator[str]:
    for name, fixed in _variables(node).items():
        if fixed["selects"] == []:
            fault = "names an interface that is not" if name == GLOO_INTERFACE else "matches nothing"
            yield f"{fixed['source']} has {name}={fixed['value']}, which {fault} in /sys/class/net"
