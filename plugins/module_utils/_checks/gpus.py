"""Checks of the GPUs' memory, and of their use in containers."""

from __future__ import annotations

from typing import Iterator, Literal

from .._facts.gpu_health import CONTROL_LINK, DOCKER_SCOPES, amd_errors_file
from .checklist import Checklist
from .gpu_view import counters, label
from .part_history import about_gpu
from .subject import Subject

CHECKS: Checklist[None] = Checklist()
_RESET = "Drain the node, then reset the GPU or reboot."


@CHECKS.check(
    "gpu_row_remap_failed",
    "error",
    "a GPU could not replace a bad row of its memory",
    "Drain the node, and have the GPU tested and replaced.",
    hides=("gpu_ecc_uncorrected", "gpu_row_remap_pending"),
)
def row_remap_failed(node: Subject) -> Iterator[str]:
    return _remaps(node, "failed")


@CHECKS.check(
    "gpu_ecc_uncorrected",
    "error",
    "a GPU's memory has uncorrected errors",
    f"{_RESET} If they come back, have it replaced.",
    hides=("gpu_row_remap_pending",),
)
def ecc_uncorrected(node: Subject) -> Iterator[str]:
    for gpu, own in counters(node):
        if count := own["uncorrected_errors"]:
            pci = gpu["pci"] if node.facts["platform"] == "rocm" else None
            source = amd_errors_file(pci) if pci else "NVML's volatile ECC counter"
            yield f"{label(gpu)}: {source} shows {count} uncorrected{about_gpu(node.observation, gpu['pci'])}"


@CHECKS.check("gpu_row_remap_pending", "warning", "a GPU waits for a reset to replace a bad row of its memory", _RESET)
def row_remap_pending(node: Subject) -> Iterator[str]:
    return _remaps(node, "pending")


def _remaps(node: Subject, state: Literal["failed", "pending"]) -> Iterator[str]:
    for gpu, own in counters(node):
        if own["row_remap"] and own["row_remap"][state]:
            yield f"{label(gpu)}: NVML reports a {state} row remap{about_gpu(node.observation, gpu['pci'])}"


@CHECKS.check(
    "gpu_needs_recovery",
    "error",
    "the driver asks for a GPU to be recovered from a fault",
    "Drain the node, and do what the driver asks for.",
    hides=("gpu_row_remap_pending",),
)
def needs_recovery(node: Subject) -> Iterator[str]:
    """The driver's own state, which stands also when the kernel log has wrapped."""
    for gpu, own in counters(node):
        if (action := own.get("recovery")) not in (None, "none"):
            yield f"{label(gpu)}: NVML's recovery action is {action}{about_gpu(node.observation, gpu['pci'])}"


@CHECKS.check(
    "docker_may_lose_gpus",
    "warning",
    "systemctl daemon-reload can take the GPUs away from running containers",
    "Run nvidia-ctk system create-dev-char-symlinks --create-all now and at each boot, or use CDI. "
    "Recreate containers that have lost their GPUs.",
)
def docker_may_lose_gpus(node: Subject) -> Iterator[str]:
    health = node.facts["gpu_health"]
    docker = health["docker"] if health else None
    if docker and docker["systemd_scopes"] and not docker["device_links"] and not docker["cdi"]:
        yield f"{CONTROL_LINK} is missing, and Docker has containers in {DOCKER_SCOPES}"
