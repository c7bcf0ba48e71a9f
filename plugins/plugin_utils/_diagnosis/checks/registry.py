"""Every check. Importing a topic registers its checks."""

from __future__ import annotations

from . import dependencies, drift, fabric, gpus, jobs, kernel, network, nvlink, pcie, policy, rocm, software
from .base import CHECKS

__all__ = [
    "CHECKS",
    "dependencies",
    "drift",
    "fabric",
    "gpus",
    "jobs",
    "kernel",
    "network",
    "nvlink",
    "pcie",
    "policy",
    "rocm",
    "software",
]
