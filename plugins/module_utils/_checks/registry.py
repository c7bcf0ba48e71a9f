"""The checks that belong to no component."""

from __future__ import annotations

from . import (
    gpus,
    hardware,
    incidents,
    kernel,
    loaded,
    network,
    nvlink,
    pcie,
    policy,
    reach,
    roce,
    shared_memory,
    software,
)

CHECKLISTS = (
    hardware.CHECKS,
    incidents.CHECKS,
    loaded.CHECKS,
    software.CHECKS,
    gpus.CHECKS,
    kernel.CHECKS,
    network.CHECKS,
    nvlink.CHECKS,
    pcie.CHECKS,
    policy.CHECKS,
    reach.CHECKS,
    roce.CHECKS,
    shared_memory.CHECKS,
)

# The warnings that say that a part has failed. The others are about how nodes are set up, and so are true of them all.
FAILED_HARDWARE = (
    *("rail_lost", "rail_without_link", "no_active_port", "port_without_lid", "link_flapped", "link_errors"),
    *("nvlinks_lost", "nvlink_links_down", "pcie_link_narrow", "gpu_row_remap_pending", "rdma_device_unusable"),
)
