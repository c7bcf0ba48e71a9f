"""Checks of the RDMA ports and their software."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....module_utils._facts.host_health import GID_VARIABLES, HCA_VARIABLES
from ....module_utils._facts.rdma import port_folder, port_name
from .base import Subject, check, declare
from .host import adapters, deepep, health, in_container, own_ports, own_rails, working_ports

_Port = dict[str, Any]
_LINK_UP, _DISABLED = "5: LinkUp", "3: Disabled"
_NO_LID = (0, 0xFFFF)


def _is_infiniband(port: _Port) -> bool:
    """Old EFA drivers call their link InfiniBand."""
    return port.get("link_layer") == "InfiniBand" and port["driver"] != "efa"


def _link(port: _Port) -> str:
    return f"{port_folder(port)}: state is {port.get('state')}, phys_state is {port.get('physical_state')}"


def _as_nccl_list(name: str, value: str) -> str:
    """NVSHMEM always compares whole names, and takes = for a part of the first."""
    return value if name.startswith("NCCL_") else f"{'^' * value.startswith('^')}={value.removeprefix('^')}"


def _entries(hca_list: str) -> list[str]:
    return [entry.strip() for entry in hca_list.removeprefix("^").removeprefix("=").split(",") if entry.strip()]


def _matches(hca_list: str, entry: str, port: _Port) -> bool:
    """An entry is the start of a device's name, or all of it in a list marked with =, and may have a port."""
    device, number = [*entry.split(":"), ""][:2]
    exact = hca_list.lstrip("^").startswith("=")
    named = port["device"] == device if exact else port["device"].startswith(device)
    return named and number in ("", str(port["port"]))


def _selected(hca_list: str, ports: list[_Port]) -> list[_Port]:
    entries, excludes = _entries(hca_list), hca_list.startswith("^")
    return [port for port in ports if any(_matches(hca_list, entry, port) for entry in entries) != excludes]


def _variable(node: Subject, name: str) -> dict[str, Any] | None:
    variable = (health(node, "variables") or {}).get(name)
    return variable if variable and variable["value"] else None


def _job_ports(node: Subject, hca_variable: str) -> list[_Port]:
    """The rails, unless a fixed list names other ports. A slow port that a list does not exclude is not for jobs."""
    chosen = _variable(node, hca_variable)
    if chosen is None:
        return own_rails(node)
    value = _as_nccl_list(hca_variable, chosen["value"])
    return _selected(value, own_rails(node) if value.startswith("^") else working_ports(node))


@check(
    "port_without_lid",
    "warning",
    "an InfiniBand port has a link, but no subnet manager has set it up",
    "Check that a subnet manager runs on this fabric and admits the port; sminfo asks it.",
    hides=["no_active_port", "hca_list_wrong"],
)
def _port_without_lid(node: Subject) -> Iterator[str]:
    for port in filter(_is_infiniband, own_ports(node)):
        if port.get("physical_state") == _LINK_UP and (port["active"] is False or port["lid"] in _NO_LID):
            yield _link(port) + ("" if port["lid"] is None else f", lid is {port['lid']:#x}")


@check(
    "rail_without_link",
    "warning",
    "the port beside a GPU finds no link",
    "Check its cable, its transceivers and the switch's port.",
    hides=["hca_list_wrong"],
)
def _rail_without_link(node: Subject) -> Iterator[str]:
    """A spare port polls too. A rail is told from it by its GPU, which has no other while most GPUs have one."""
    served = {port.get("nearest_gpu") for port in own_rails(node)} - {None}
    if 2 * len(served) > len(node.facts["gpus"]):
        for port in own_ports(node):
            searching = port["active"] is False and port.get("physical_state") not in (None, _LINK_UP, _DISABLED)
            if searching and port["nearest_gpu"] not in (None, *served):
                yield f"{_link(port)}; GPU {port['nearest_gpu']} has no other rail"


@check(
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


@check(
    "roce_without_gid",
    "warning",
    "a RoCE port has no GID that can be routed",
    "Give its network interface an IP address.",
    hides=["gid_index_differs"],
)
def _roce_without_gid(node: Subject) -> Iterator[str]:
    for port in _job_ports(node, "NCCL_IB_HCA"):
        unread = f"rdma.ports.{port['device']}.{port['port']}.gid_index" in node.facts["unknown"]
        if port["link_layer"] == "Ethernet" and port["gid_index"] is None and not unread:
            interface = f"; its interface is {port['netdev']}" if port.get("netdev") else ""
            yield f"{port_folder(port)}/gids has no RoCE v2 entry that is not link-local{interface}"


@check(
    "gid_index_wrong",
    "warning",
    "the GID index that is fixed for every job does not fit this node",
    "Remove the line, so that the library chooses; or set job_env_gid_index=true for each node's own index.",
)
def _gid_index_wrong(node: Subject) -> Iterator[str]:
    for name, hca_variable in zip(GID_VARIABLES, HCA_VARIABLES, strict=True):
        fixed = _variable(node, name) or {}
        for port in _job_ports(node, hca_variable) if fixed.get("gids") else ():
            if port["link_layer"] != "Ethernet" or port["gid_index"] is None:
                continue
            gid = fixed["gids"][port_name(port)]
            if not gid or not gid["routable"]:
                found = f"{gid['address']} ({gid['type']})" if gid else "empty"
                yield (
                    f"{fixed['source']} has {name}={fixed['value']}, and {port_folder(port)}/gids/{fixed['value']} "
                    f"is {found}; the routable one is {port['gid_index']}"
                )


@check(
    "hca_list_wrong",
    "warning",
    "the list of adapters that is fixed for every job does not fit this node",
    "Remove the line and run the role job_env, which lists each node's own ports.",
)
def _hca_list_wrong(node: Subject) -> Iterator[str]:
    """Fewer rails may be meant, and so may spare names. Both at once is another node's list."""
    for name in HCA_VARIABLES:
        fixed = _variable(node, name)
        if fixed is None or not (rails := own_rails(node)):
            continue
        value = _as_nccl_list(name, fixed["value"])
        fast = [port for port in working_ports(node) if port["rate_gbps"] == rails[0]["rate_gbps"]]
        stray = any(not any(_matches(value, entry, port) for port in fast) for entry in _entries(value))
        omitted = [port_name(port) for port in rails if port not in _selected(value, rails)]
        if not _selected(value, fast) or (omitted and stray and not value.startswith("^")):
            yield f"{fixed['source']} has {name}={fixed['value']}, which leaves out {', '.join(omitted)}"


@check(
    "ibgda_needs_mlx5",
    "warning",
    "DeepEP V1 cannot work between nodes, because IBGDA needs mlx5 adapters",
    "Keep DeepEP V1 inside one node, and use an NCCL or libfabric path between nodes.",
    hides=["ibgda_options_missing", "ibgda_options_not_applied"],
)
def _ibgda_needs_mlx5(node: Subject) -> Iterator[str]:
    ports = adapters(node)
    if (deepep(node) or {}).get("generation") == 1 and all(port["driver"] not in (None, "mlx5_core") for port in ports):
        yield from (f"/sys/class/infiniband/{port['device']}/device/driver is {port['driver']}" for port in ports)


@check(
    "verbs_provider_missing",
    "warning",
    "libibverbs has no provider for the adapters, so NCCL may fall back to TCP",
    "Install ibverbs-providers from the same source as libibverbs.",
    hides=["rdma_device_unusable"],
)
def _verbs_provider_missing(node: Subject) -> Iterator[str]:
    for driver, path in (health(node, "missing_providers") or {}).items():
        if devices := [port["device"] for port in working_ports(node) if port["driver"] == driver]:
            yield f"{path} is missing, for {', '.join(devices)}"


@check(
    "uverbs_not_loaded",
    "warning",
    "programs cannot use the adapters, because ib_uverbs is not loaded",
    "On the host, load ib_uverbs with modprobe now and at each boot.",
    hides=["rdma_device_unusable"],
)
def _uverbs_not_loaded(node: Subject) -> Iterator[str]:
    if health(node, "uverbs_loaded") is False and adapters(node) and not in_container(node):
        yield "/sys/module/ib_core is there, and /sys/class/infiniband_verbs is not"


@check(
    "rdma_devices_not_passed",
    "warning",
    "the container was given none of the host's RDMA devices",
    "Start it with --device /dev/infiniband and --ulimit memlock=-1.",
)
def _rdma_devices_not_passed(node: Subject) -> Iterator[str]:
    # A container with one GPU and no DeepEP is seldom meant to talk to other nodes.
    if in_container(node) and not working_ports(node) and (len(node.facts["gpus"]) > 1 or deepep(node)):
        for port in node.active_ports:
            yield f"{port['device']} is in /sys/class/infiniband_verbs, and has no file in /dev/infiniband"


@check(
    "rdma_device_unusable",
    "warning",
    "an RDMA device cannot be opened",
    "Install its provider, load ib_uverbs, and in a container pass /dev/infiniband in.",
)
def _rdma_device_unusable(node: Subject) -> Iterator[str]:
    verbs = node.probes.get("verbs") or {}
    if verbs.get("device_files"):
        for device in sorted({port["device"] for port in working_ports(node)}):
            if cause := verbs["devices"].get(device, "libibverbs does not list it"):
                yield f"{device}: {cause}"


declare(
    "verbs_not_loadable",
    "error",
    "the verbs libraries do not load",
    "Install libibverbs and its providers from one source.",
)
declare(
    "rdma_vendor_stack_incomplete",
    "warning",
    "a vendor's RDMA stack lacks parts, and was left alone",
    "Add them with the vendor's installer; the distribution's packages conflict with it.",
)
declare(
    "gid_index_differs",
    "warning",
    "job_env_gid_index is set, and no GID index fits every port",
    "Give every port an address in the same way. Meanwhile NCCL and NVSHMEM choose for themselves.",
)
declare(
    "mesh_login_failed",
    "error",
    "a login over the mesh fails",
    "Run site.yml on both nodes. Then check firewalls, and the PAM account rules of sshd.",
)
