"""The findings about GPUDirect RDMA."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id, conflict, failure

ENTRIES = by_id(
    Entry(
        "gpudirect_unavailable",
        "warning",
        "NICs cannot reach GPU memory: there is no DMA-BUF, and no peer memory module that loads",
        "Use the open driver on Linux 5.12 or later, or an RDMA stack that nvidia_peermem works with.",
    ),
    Entry(
        "ibgda_options_missing",
        "warning",
        "DeepEP may hang between nodes, because the driver lacks the IBGDA options",
        "Set gpudirect_ibgda=true, and reboot.",
    ),
    Entry(
        "ibgda_options_not_applied",
        "warning",
        "the IBGDA driver options were set before this boot, and are not live",
        "Rebuild the initramfs that the node really boots from, and reboot.",
    ),
    conflict(
        "driver_options_overridden",
        "something else sets the driver's options after gpufabric does",
        "Add the IBGDA options in the place that the evidence names, or remove the options there.",
    ),
    conflict(
        "driver_options_unreadable",
        "the driver's RegistryDwords cannot be merged with the IBGDA options",
        "Balance the quotes of NVreg_RegistryDwords in /etc/modprobe.d.",
    ),
    failure("initramfs_failed", "the initramfs was not rebuilt", "Check the free space in /boot, and run again."),
)
