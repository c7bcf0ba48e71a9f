"""A model of which NIC each GPU's traffic takes, from a job's variables and a tree of /sys.

It follows NVIDIA/nvshmem: src/host/transport/transport.cpp at 2c7f5a3, src/host/topo/topo.cpp at fa00d06 and 2217f43,
and the later topo.cpp with NVSHMEM_NETDEVS_POLICY, which the wheel of 3.7.2 knows and that of 3.6.5 does not.
"""

import os
from collections import Counter

BY_ALL_GPUS = "EXTERNAL_SHARING_PCIE_SWITCH_NIC_EXCLUSIVE"


def deepep_nics(root, env, version, low_latency):
    """For each GPU. DeepEP's normal kernels start one NVSHMEM for each GPU of a node, so each PE is alone there."""
    devices = root / "sys/bus/pci/devices"
    gpus = [path.resolve() for path in sorted(devices.iterdir()) if (path / "driver").resolve().name == "nvidia"]
    return [_nic(root, env, version, gpus, gpus if low_latency else [gpu], gpu) for gpu in gpus]


def _nic(root, env, version, gpus, pes, gpu):
    listed = env.get("NVSHMEM_HCA_LIST")  # it filters by whole names, with or without the mapping
    adapters = sorted((root / "sys/class/infiniband").iterdir(), key=lambda path: (path / "device").resolve().name)
    nics = {
        path.name: (path / "device").resolve()
        for path in adapters
        if "ACTIVE" in (path / "ports/1/state").read_text() and (not listed or f"{path.name}:1" in listed.split(","))
    }
    if env.get("NVSHMEM_ENABLE_NIC_PE_MAPPING") == "1":
        return list(nics)[pes.index(gpu) % len(nics)]
    rivals = gpus if version >= (3, 7) and env.get("NVSHMEM_NETDEVS_POLICY") == BY_ALL_GPUS else pes
    nearest = {}
    for rival in rivals:
        nearness = {name: _nearness(rival, path) for name, path in nics.items()}
        nearest[rival] = [name for name in nics if nearness[name] == max(nearness.values())]
    chosen = {rival: names[0] for rival, names in nearest.items()}
    for rival, names in nearest.items():
        for name in names:
            load = Counter(chosen.values())
            if load[chosen[rival]] - load[name] > 1:
                chosen[rival] = name
    return chosen[gpu]


def _nearness(gpu, nic):
    """One switch counts as much as several; then come the root complex and the NUMA node."""
    shared = os.path.commonpath([gpu, nic]).partition("/sys/devices")[2].count("/")
    return min(shared, 2), not shared and (gpu / "numa_node").read_text() == (nic / "numa_node").read_text()
