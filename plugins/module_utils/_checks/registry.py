"""The checks that belong to no component."""

from __future__ import annotations

from . import gpus, kernel, network, nvlink, pcie, policy, software

CHECKLISTS = (software.CHECKS, gpus.CHECKS, kernel.CHECKS, network.CHECKS, nvlink.CHECKS, pcie.CHECKS, policy.CHECKS)
