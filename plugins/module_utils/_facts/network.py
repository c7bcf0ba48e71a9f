"""The IP network as jobs use it: the interfaces that NCCL and Gloo take, and those of the RoCE ports."""

from __future__ import annotations

import re
from ipaddress import IPv4Address, IPv6Address

from .._base.sysroot import Sysroot, Unknown, to_int
from .hostname import own_name_addresses
from .job_variables import read_variables
from .pci import DEVICES
from .rdma import port_folder, port_name, read_gid
from .records import Facts, LoopbackName, Network, Port, RoceInterface, SocketVariable
from .routes import ROUTES, Route, read_routes

NCCL_INTERFACE, GLOO_INTERFACE = "NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"
# Loopback, and the bridges of Docker, libvirt, LXC and Podman: no other node reaches their addresses.
LOCAL_ONLY = re.compile(r"lo|docker\w*|br-[0-9a-f]{12}|(?:virbr|lx[cd]br|podman|cni-podman)\d+")
_CLASS = "/sys/class/net"
_FACT = "host_health.network"
_MOST_NAMED = 16
_MOST_ADDRESSES = 32


def read_network(root: Sysroot, facts: Facts, unknown: Unknown) -> Network:
    routes, ports = read_routes(root), facts["rdma"]["ports"]
    fixed = read_variables(root, (NCCL_INTERFACE, GLOO_INTERFACE), f"{_FACT}.variables", unknown)
    variables = {
        name: SocketVariable(
            source=line["source"], value=line["value"], selects=_selects(root, name, line["value"], routes, unknown)
        )
        for name, line in fixed.items()
        if len(line["value"]) > 1  # both libraries ignore a shorter one
    }
    hostname = root.text("/proc/sys/kernel/hostname", 256) or facts["os"]["hostname"]
    roce = [port for port in ports if port["active"] and port["link_layer"] == "Ethernet"]
    return {
        "addresses": _addresses(root),
        "variables": variables,
        "loopback_name": _loopback_name(root, hostname, routes, ports, variables, unknown) if hostname else None,
        "roce": {port_name(port): _roce(root, port, routes or [], unknown) for port in roce if port["netdev"]},
    }


def _addresses(root: Sysroot) -> list[str]:
    """By which a job's log may name the node."""
    local = re.findall(r"\|-- ([\d.]{7,15})\n +/32 host LOCAL", root.text("/proc/net/fib_trie") or "")
    scoped = re.findall(r"(?m)^([0-9a-f]{32}) \w+ \w+ 00 ", root.text("/proc/net/if_inet6") or "")  # 00 is global
    found = [*(one for one in local if not one.startswith("127.")), *(str(IPv6Address(int(one, 16))) for one in scoped)]
    return list(dict.fromkeys(found))[:_MOST_ADDRESSES]


def _selects(root: Sysroot, name: str, value: str, routes: list[Route] | None, unknown: Unknown) -> list[str] | None:
    """The interfaces that the library would take, in its order."""
    listed = root.names(_CLASS)
    present = {"lo", *(listed or ())} - {"bonding_masters"}  # which is a file
    if name == GLOO_INTERFACE:  # whole names, and one that is missing stops it
        named = _entries(value)
        chosen = named if present.issuperset(named) else []
    else:
        chosen = _in_nccls_order(root, [interface for interface in present if _admits(value, interface)], routes)
    if not listed and chosen[:1] != ["lo"]:
        unknown[f"{_FACT}.variables.{name}.selects"] = root.why(_CLASS)
        return None
    return chosen[:_MOST_NAMED]


def _entries(value: str) -> list[str]:
    return [entry.partition(":")[0] for entry in value.split(",") if entry]


def _admits(value: str, interface: str) -> bool:
    """NCCL's list has the starts of names, or whole names after =. After ^ it has those to leave out."""
    exact, entries = value.lstrip("^").startswith("="), _entries(re.sub(r"^\^?=?", "", value))
    named = any(interface == entry if exact else interface.startswith(entry) for entry in entries)
    return named != value.startswith("^")


def _in_nccls_order(root: Sysroot, interfaces: list[str], routes: list[Route] | None) -> list[str]:
    """getifaddrs lists IPv4 addresses first, by the interface's index. NCCL starts up over the first."""
    with_ipv4 = {route.interface for route in routes or ()}

    def order(name: str) -> tuple[bool, bool, int, str]:
        return name != "lo", name not in with_ipv4, to_int(root.text(f"{_CLASS}/{name}/ifindex")) or 0, name

    return sorted(interfaces, key=order)


def _loopback_name(
    root: Sysroot,
    hostname: str,
    routes: list[Route] | None,
    ports: list[Port],
    variables: dict[str, SocketVariable],
    unknown: Unknown,
) -> LoopbackName | None:
    addresses = own_name_addresses(root, hostname, unknown)
    if not addresses or not addresses[0].is_loopback:
        return None
    outward = [route for route in routes or () if not LOCAL_ONLY.fullmatch(route.interface)]
    routed = {route.interface for route in outward}
    own = [address for address in addresses if isinstance(address, IPv4Address) and not address.is_loopback]
    plain = routed - {port["netdev"] for port in ports} or routed
    # What the site has said comes before what the routes suggest.
    choices = [
        *(name for name in _nccl_choice(variables) if name in routed),
        *(route.interface for address in own for route in outward if _holds(route, address)),
        *(route.interface for route in outward if not route.network.prefixlen),
        *(plain if len(plain) == 1 else ()),
    ]
    if not choices:
        reason = root.why(ROUTES) if routes is None else f"{ROUTES} has no default route, and not just one interface"
        unknown[f"{_FACT}.loopback_name.interface"] = reason
    return {"address": str(addresses[0]), "interface": choices[0] if choices else None}


def _nccl_choice(variables: dict[str, SocketVariable]) -> list[str]:
    fixed = variables.get(NCCL_INTERFACE)
    return fixed["selects"] or [] if fixed and not fixed["value"].startswith("^") else []


def _holds(route: Route, address: IPv4Address) -> bool:
    return route.direct and route.network.prefixlen > 0 and address in route.network


def _roce(root: Sysroot, port: Port, routes: list[Route], unknown: Unknown) -> RoceInterface:
    name = port["netdev"] or ""
    # The adapter goes by its own interface's MTU, also where the address is on a VLAN.
    beneath = root.text(f"{port_folder(port)}/gid_attrs/ndevs/0", 256) or name
    path = f"{_CLASS}/{beneath}/mtu"
    mtu = to_int(root.text(f"{DEVICES}/{port['pci']}/net/{beneath}/mtu") or root.text(path))
    if mtu is None:
        unknown[f"{_FACT}.roce.{port_name(port)}.mtu"] = root.why(path)
    address = _ipv4(root, port)
    subnets = [route.network for route in routes if address and route.interface == name and _holds(route, address)]
    settings = [
        to_int(root.text(f"/proc/sys/net/ipv4/conf/{scope}/{setting}"))
        for scope in ("all", name)
        for setting in ("arp_ignore", "arp_filter")
    ]
    return {
        "interface": name,
        "mtu": mtu,
        "address": str(address) if address else None,
        "subnet": str(subnets[0]) if subnets else None,
        "answers_any_arp": None if None in settings else not any(settings),
    }


def _ipv4(root: Sysroot, port: Port) -> IPv4Address | None:
    """That of the GID in use; without one, a link-local address."""
    chosen = port["gid_index"]
    listed = map(to_int, root.names(f"{port_folder(port)}/gids") or ()) if chosen is None else [chosen]
    gids = (read_gid(root, port, index) for index in listed if index is not None)
    return next(
        (IPv4Address(gid["address"]) for gid in gids if gid and gid["type"] == "RoCE v2" and ":" not in gid["address"]),
        None,
    )
