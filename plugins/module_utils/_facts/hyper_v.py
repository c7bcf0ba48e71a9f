"""Which GPU an adapter serves under Hyper-V, which gives each device its own PCI domain and hides the switches."""

from __future__ import annotations

import re

from .._base.sysroot import Sysroot
from .pci import DEVICES, numa_node
from .records import Gpu

_VMBUS = re.compile(r"vmbus|/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/pci", re.IGNORECASE)


def on_vmbus(root: Sysroot, pci: str) -> bool:
    return bool(_VMBUS.search(root.real(f"{DEVICES}/{pci}")))


def paired_gpu(root: Sysroot, pci: str, gpus: list[Gpu]) -> int | None:
    """Azure's topology files pair a NUMA node's adapters and GPUs in the order of their addresses.

    With unequal numbers of them, nothing tells.
    """

    def kind(address: str) -> list[str | None]:
        return [root.text(f"{DEVICES}/{address}/{name}") for name in ("vendor", "device", "class", "numa_node")]

    own, numa = kind(pci), numa_node(root, pci)
    adapters = sorted(address for address in root.names(DEVICES) or () if kind(address) == own)
    beside = sorted((gpu["pci"], gpu["index"]) for gpu in gpus if gpu["pci"] and gpu["numa"] == numa)
    if len(beside) == 1:
        return beside[0][1]
    return dict(zip(adapters, (index for _pci, index in beside))).get(pci) if len(adapters) == len(beside) else None
