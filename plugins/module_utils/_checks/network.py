"""Checks of the RDMA ports and their software."""

from __future__ import annotations

import re
from typing import Iterator

from .._facts.host_health import GID_VARIABLES, HCA_VARIABLES
from .._facts.rdma import port_folder, port_name
from .._facts.records import Port
from .checklist import Checklist
from .host_view import adapters, in_container, installed_deepep, job_variable, own_ports, own_rails, working_ports
from .roce import cabled_directly
from .subject import Subject

CHECKS: Checklist[None] = Checklist()
_LINK_UP, _DISABLED = "5: LinkUp", "3: Disabled"
_NO_LID = (0, 0xFFFF)


def _is_infiniband(port: Port) -> bool:
    """Old EFA drivers call their link InfiniBand."""
    return port.get("link_layer") == "InfiniBand" and port["driver"] != "efa"


def _link(port: Port) -> str:
    return f"{port_folder(port)}: state is {port.get('state')}, phys_state is {port.get('physical_state')}"


def _as_nccl_list(name: str, value: str) -> str:
    """NVSHMEM always compares whole names, and takes = for a part of the first."""
    return value if name.startswith("NCCL_") else re.sub(r"^\^?", r"\g<0>=", value)


def _entries(hca_list: str) -> list[str]:
    return [entry.strip() for entry in re.sub(r"^\^?=?", "", hca_list).split(",") if entry.strip()]


def _matches(hca_list: str, entry: str, port: Port) -> bool:
    """An entry is the start of a device's name, or all of it in a list marked with =, and may have a port."""
    device, number = [*entry.split(":"), ""][:2]
    exact = hca_list.lstrip("^").startswith("=")
    named = port["device"] == device if exact else port["device"].startswith(device)
    return named and number in ("", str(port["port"]))


def _selected(hca_list: str, ports: list[Port]) -> list[Port]:
    entries, excludes = _entries(hca_list), hca_list.startswith("^")
    return [port for port in ports if any(_matches(hca_list, entry, port) for entry in entries) != excludes]


def _job_ports(node: Subject, hca_variable: str) -> list[Port]:
    """The rails, unless a fixed list names other ports. A slow port that a list does not exclude is not for jobs."""
    chosen = job_variable(node, hca_variable)
    if chosen is None:
        return own_rails(node)
    value = _as_nccl_list(hca_variable, chosen["value"])
    return _selected(value, own_rails(node) if value.startswith("^") else working_ports(node))


@CHECKS.check(
    "port_without_lid",
    "warning",
    "an InfiniBand port has a link, but no subnet manager has set it up",
    "Check that a subnet manager runs on this fabric and admits the port; sminfo asks it.",
    hides=("no_active_port", "hca_list_wrong"),
)
def _port_without_lid(node: Subject) -> Iterator[str]:
    for port in filter(_is_infiniband, own_ports(node)):
        if port.get("physical_state") == _LINK_UP and (port["active"] is False or port["lid"] in _NO_LID):
            yield _link(port) + ("" if port["lid"] is None else f", lid is {port['lid']:#x}")


@CHECKS.check(
    "rail_without_link",
    "warning",
    "the port beside a GPU finds no link",
    "Check its cable, its transceivers and the switch's port.",
    hides=("hca_list_wrong",),
)
def _rail_without_link(node: Subject) -> Iterator[str]:
    """A spare port polls too. A rail is told from it by its GPU, which has no other while most GPUs have one."""
    served = {port.get("nearest_gpu") for port in own_rails(node)} - {None}
    if 2 * len(served) > len(node.facts["gpus"]):
        for port in own_ports(node):
            searching = port["active"] is False and port.get("physical_state") not in (None, _LINK_UP, _DISABLED)
            if searching and port["nearest_gpu"] not in (None, *served):
                yield f"{_link(port)}; GPU {port['nearest_gpu']} has no other rail"


@CHECKS.check(
    "no_active_port",
    "warning",
    "no RDMA data port is active",
    "Check the cables and the switches. NVSwitch management ports look active, and carry no data.",
)
def _no_active_port(node: Subject) -> Iterator[str]:
    ports, gpus = own_ports(node), len(node.facts["gpus"])
    # Many boards have an unused Ethernet port or two that can do RDMA.
    built_for_rdma = any(map(_is_infiniband, ports)) or len(ports) >= max(gpus, 3)
    if gpus > 1 and built_for_rdma and all(port["active"] is False for port in ports):
        yield from map(_link, ports)


@CHECKS.check(
    "roce_without_gid",
    "warning",
    "a RoCE port has no GID that can be routed",
    "Give its network interface an IP address.",
    hides=("gid_index_differs",),
)
def _roce_without_gid(node: Subject) -> Iterator[str]:
    for port in _job_ports(node, "NCCL_IB_HCA"):
        unread = f"rdma.ports.{port['device']}.{port['port']}.gid_index" in node.facts["unknown"]
        if (
            port["link_layer"] == "Ethernet"
            and port["gid_index"] is None
            and not (unread or cabled_directly(node, port))
        ):
            interface = f"; its interface is {port['netdev']}" if port.get("netdev") else ""
            yield f"{port_folder(port)}/gids has no RoCE v2 entry that is not link-local{interface}"


@CHECKS.check(
    "gid_index_wrong",
    "warning",
    "the GID index that is fixed for every job does not fit this node",
    "Remove the line, so that the library chooses; or set job_env_gid_index=true for each node's own index.",
)
def _gid_index_wrong(node: Subject) -> Iterator[str]:
    for name, hca_variable in zip(GID_VARIABLES, HCA_VARIABLES):
        fixed = job_variable(node, name)
        if not fixed or not fixed.get("gids"):
            continue
        for port in _job_ports(node, hca_variable):
            if port["link_layer"] != "Ethernet" or port["gid_index"] is None:
                continue
            gid = fixed["gids"].get(port_name(port))
            if not gid or not gid["routable"]:
                found = f"{gid['address']} ({gid['type']})" if gid else "empty"
                yield (
                    f"{fixed['source']} has {name}={fixed['value']}, and {port_folder(port)}/gids/{fixed['value']} "
                    f"is {found}; the routable one is {port['gid_index']}"
                )


@CHECKS.check(
    "hca_list_wrong",
    "warning",
    "the list of adapters that is fixed for every job does not fit this node",
    "Remove the line and run the role job_env, which lists each node's own ports.",
)
def _hca_list_wrong(node: Subject) -> Iterator[str]:
    """Fewer rails may be meant, and so may spare names. Both at once is another node's list."""
    for name in HCA_VARIABLES:
        fixed = job_variable(node, name)
        if fixed is None or not (rails := own_rails(node)):
            continue
        value = _as_nccl_list(name, fixed["value"])
        fast = [port for port in working_ports(node) if port["rate_gbps"] == rails[0]["rate_gbps"]]
        stray = any(not any(_matches(value, entry, port) for port in fast) for entry in _entries(value))
        omitted = [port_name(port) for port in rails if port not in _selected(value, rails)]
        if not _selected(value, fast) or (omitted and stray and not value.startswith("^")):
            yield f"{fixed['source']} has {name}={fixed['value']}, which leaves out {', '.join(omitted)}"


@CHECKS.check(
    "verbs_provider_missing",
    "warning",
    "libibverbs has no provider for the adapters, so NCCL may fall back to TCP",
    "Install ibverbs-providers from the same source as libibverbs.",
    hides=("rdma_device_unusable",),
)
def _verbs_provider_missing(node: Subject) -> Iterator[str]:
    health = node.facts["host_health"]
    for driver, path in (health["missing_providers"] or {}).items() if health else ():
        if devices := [port["device"] for port in working_ports(node) if port["driver"] == driver]:
            yield f"{path} is missing, for {', '.join(devices)}"


@CHECKS.check(
    "uverbs_not_loaded",
    "warning",
    "programs cannot use the adapters, because ib_uverbs is not loaded",
    "On the host, load ib_uverbs with modprobe now and at each boot.",
    hides=("rdma_device_unusable",),
)
def _uverbs_not_loaded(node: Subject) -> Iterator[str]:
    health = node.facts["host_health"]
    if health and health["uverbs_loaded"] is False and adapters(node) and not in_container(node):
        yield "/sys/module/ib_core is there, and /sys/class/infiniband_verbs is not"


@CHECKS.check(
    "rdma_devices_not_passed",
    "warning",
    "the container was given none of the host's RDMA devices",
    "Start it with --device /dev/infiniband and --ulimit memlock=-1.",
)
def _rdma_devices_not_passed(node: Subject) -> Iterator[str]:
    # A container with one GPU and no DeepEP is seldom meant to talk to other nodes.
    if in_container(node) and not working_ports(node) and (len(node.facts["gpus"]) > 1 or installed_deepep(node)):
        for port in node.active_ports:
            yield f"{port['device']} is in /sys/class/infiniband_verbs, and has no file in /dev/infiniband"
