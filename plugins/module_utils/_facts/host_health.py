"""The state of the kernel, the RDMA software and the libraries around the GPUs. See docs/reference/facts.md."""

from __future__ import annotations

from .._base.sysroot import Sysroot, Unknown, first_match, to_int
from .._kernel.gdrdrv_node import PATH as GDRDRV
from .firewall import read_firewall
from .job_variables import read_variables
from .memlock import read_container_memlock, read_ssh_memlock
from .network import read_network
from .open_module import need_open_module
from .rdma import LIBRARY_FOLDERS, port_name, read_gid
from .records import Facts, HostHealth, JobVariable, Port
from .shared_memory import read_shared_memory

GID_VARIABLES = ("NCCL_IB_GID_INDEX", "NVSHMEM_IB_GID_INDEX")
HCA_VARIABLES = ("NCCL_IB_HCA", "NVSHMEM_HCA_LIST")
NIC_MAPPING = "NVSHMEM_ENABLE_NIC_PE_MAPPING"
_PROVIDERS = {"mlx5_core": "mlx5", "mlx4_core": "mlx4", "efa": "efa", "bnxt_en": "bnxt_re"}
_MEMORY_PEERS = "/sys/kernel/mm/memory_peers"


def read_host_health(root: Sysroot, facts: Facts, unknown: Unknown) -> HostHealth:
    ports = facts["rdma"]["ports"]
    read_memlock = read_container_memlock if facts["os"]["container"] else read_ssh_memlock
    return {
        "memory_peers": root.names(_MEMORY_PEERS) or [],
        "gdrdrv_fault": _gdrdrv_fault(root),
        "uverbs_loaded": root.exists("/sys/class/infiniband_verbs") if root.exists("/sys/module/ib_core") else None,
        "missing_providers": _missing_providers(root, ports, unknown),
        "small_memlock": read_memlock(root) if ports else None,
        "variables": _variables(root, ports, unknown) if ports else {},
        "network": read_network(root, facts, unknown),
        "firewall": read_firewall(root, unknown),
        "shm": read_shared_memory(root, unknown),
        "need_open_module": need_open_module(root, facts),
    }


def _gdrdrv_fault(root: Sysroot) -> str | None:
    major = to_int(first_match(r"^ *(\d+) gdrdrv$", root.text("/proc/devices")))
    if major is None:
        return None
    if not root.exists(GDRDRV):
        return f"{GDRDRV} is missing"
    found = root.device_major(GDRDRV)
    if found == major or (found is None and not root.live):  # a saved tree has no devices
        return None
    return f"{GDRDRV} is not the character device with major {major}"


def _missing_providers(root: Sysroot, ports: list[Port], unknown: Unknown) -> dict[str, str] | None:
    """For each kernel driver in use, the file that libibverbs lacks for it. None without libibverbs."""
    folder = next((folder for folder in LIBRARY_FOLDERS if root.exists(f"{folder}/libibverbs.so.1")), None)
    if folder is None or not ports:
        return None
    drivers, plugins = "/etc/libibverbs.d", f"{folder}/libibverbs"
    configured, installed = root.names(drivers) or [], root.names(plugins) or []
    for path in filter(root.denied, (drivers, plugins)):
        unknown["host_health.missing_providers"] = root.why(path)
        return None
    missing = {}
    for driver in set(_PROVIDERS).intersection(port["driver"] for port in ports):
        name = _PROVIDERS[driver]
        if f"{name}.driver" not in configured:
            missing[driver] = f"{drivers}/{name}.driver"
        elif not any(file.startswith(f"lib{name}-rdmav") and root.exists(f"{plugins}/{file}") for file in installed):
            missing[driver] = f"{plugins}/lib{name}-rdmav*.so"
    return missing


def _variables(root: Sysroot, ports: list[Port], unknown: Unknown) -> dict[str, JobVariable]:
    """The choices of ports and GIDs that are fixed for every job."""
    found = read_variables(root, (*GID_VARIABLES, *HCA_VARIABLES, NIC_MAPPING), "host_health.variables", unknown)
    roce = [port for port in ports if port["link_layer"] == "Ethernet"]
    for name in set(GID_VARIABLES) & set(found):
        index = to_int(found[name]["value"])
        if index is not None and index >= 0:  # -1 leaves the choice to the library
            found[name]["gids"] = {port_name(port): read_gid(root, port, index) for port in roce}
    return found
