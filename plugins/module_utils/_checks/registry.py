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
