"""Checks of the network interfaces of the RoCE rails."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterator

from .._facts.rdma import port_name
from .._facts.records import Port, RoceInterface
from .checklist import Checklist
from .host_view import network_of, own_rails
from .subject import Subject

CHECKS: Checklist[None] = Checklist()
_HEADER_BYTES = 96  # what the kernel's iboe_get_mtu keeps back
_RDMA_MTUS = (4096, 2048, 1024, 512, 256)


def _interfaces(node: Subject) -> list[RoceInterface]:
    known = network_of(node)["roce"]
    return [known[name] for name in map(port_name, own_rails(node)) if name in known]


def rail_mtus(node: Subject) -> dict[int, str]:
    """Each MTU that RDMA has on the rails, with the interfaces that give it. 4200 and 9000 give the same."""
    found = defaultdict(list)
    for one in _interfaces(node):
        if mtu := one["mtu"]:
            active = next((size for size in _RDMA_MTUS if size + _HEADER_BYTES <= mtu), 0)
            found[active].append(f"{one['interface']} has MTU {mtu}")
    return {active: ", ".join(lines) for active, lines in sorted(found.items())}


def cabled_directly(node: Subject, port: Port) -> bool:
    """Whether a port needs no GID that can be routed, as on two machines with a cable between them.

    Among many rails, or beside one with a real address, a link-local address rather means that DHCP has failed.
    """
    rails, known, gpus = own_rails(node), network_of(node)["roce"], node.facts["gpus"]
    addressed = [rail for rail in rails if port_name(rail) in known and known[port_name(rail)]["address"]]
    if any("GB10" in (gpu["name"] or "").split() for gpu in gpus):
        # A DGX Spark shows each socket in two PCI domains, and NVIDIA's guide gives only one of them an address.
        return any(_without_domain(rail) == _without_domain(port) for rail in addressed)
    return port in addressed and len(rails) <= 2 and all(rail["gid_index"] is None for rail in rails)


def _without_domain(port: Port) -> str:
    return (port["pci"] or "").partition(":")[2] or port["device"]


@CHECKS.check(
    "roce_mtu_mixed",
    "info",
    "the node's RoCE rails have different MTUs, which can break traffic from one rail to another",
    "Give them one MTU with ip link set INTERFACE mtu N, and in the network's configuration.",
)
def _mtu_mixed(node: Subject) -> Iterator[str]:
    if len(mtus := rail_mtus(node)) > 1:
        yield from (f"RDMA's MTU is {active}: {interfaces}" for active, interfaces in mtus.items())


@CHECKS.check(
    "roce_arp_flux",
    "info",
    "RoCE rails share a subnet and answer ARP for one another, so traffic can arrive at the wrong adapter",
    "Give each rail a subnet of its own; or run sysctl net.ipv4.conf.all.arp_ignore=1 "
    "net.ipv4.conf.all.arp_announce=2, keep that in /etc/sysctl.d, and route by source address.",
)
def _arp_flux(node: Subject) -> Iterator[str]:
    """ROCm/rccl#1303 and NVIDIA/nccl#1269. Rails on separate switches do not hear each other, so it is no warning."""
    sharing = defaultdict(set)
    for one in _interfaces(node):
        if one["subnet"] and one["answers_any_arp"]:
            sharing[one["subnet"]].add(one["interface"])
    for subnet, names in sharing.items():
        if len(names) > 1:
            yield f"{', '.join(sorted(names))} are in {subnet}, with arp_ignore and arp_filter at 0"
