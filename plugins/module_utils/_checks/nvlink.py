"""Checks of NVLink, Fabric Manager and IMEX."""

from __future__ import annotations

import re
from typing import Iterator

from .._facts.nvlink_services import IMEX_CHANNELS, PACKAGES
from .checklist import Checklist
from .findings.gpus import ENTRIES
from .gpu_view import cliques, counters, fabric_manager_of, imex_of, label, peer_probe, registrations
from .part_history import about_gpu
from .subject import Subject
from .wording import CUDA

CHECKS: Checklist[None] = Checklist()
_NOT_READY = 802  # cuInit's
_STUCK = ("nvlink_fabric_not_ready", "cuda_init_802")
# Behind a switch these use every link that they have. Cards with bridges, and models cut down for export, do not.
_FULLY_WIRED = re.compile(r"\b(A100|H100|H200|G?B[23]00)\b")


@CHECKS.check(
    "nvlink_links_down",
    "warning",
    "some NVLinks are down",
    f"{CUDA.fast_link_remedy} Drain the node and reset the GPUs; links that stay down need a repair.",
)
def links_down(node: Subject) -> Iterator[str]:
    """A GPU with no link up is the probe's nvlink_down, or a card that has no bridge."""
    linked = [
        (gpu, links) for gpu, own in counters(node) if (links := own["nvlinks"]) and links["up"] and not gpu["mig"]
    ]
    for gpu, links in linked:
        expected = max(theirs["up"] for other, theirs in linked if other["name"] == gpu["name"])
        if links["switch"] and _FULLY_WIRED.search(gpu["name"] or ""):
            expected = max(expected, links["up"] + len(links["down"]))
        if links["up"] < expected:
            down = f"; down: {', '.join(map(str, links['down']))}" if links["down"] else ""
            known = about_gpu(node.observation, gpu["pci"])
            yield f"{label(gpu)}: NVML shows {links['up']} of {expected} links up{down}{known}"


@CHECKS.check(
    "nvlink_fabric_not_ready",
    "error",
    "GPUs have not joined the NVSwitch fabric",
    ENTRIES["cuda_init_802"].remedy,
    hides=("cuda_init_802", "nvlink_down", "nvlink_links_down", "peer_access_missing"),
)
def fabric_not_ready(node: Subject) -> Iterator[str]:
    if len(node.facts["gpus"]) == 1 and _cuda_starts(node):
        return  # a lone GPU that works needs no fabric
    for gpu, fabric in registrations(node):
        if not gpu["mig"] and (fabric["error"] or fabric["state"] not in ("none", "completed")):
            yield f"{label(gpu)}: NVML's fabric state is {', '.join(filter(None, (fabric['state'], fabric['error'])))}"


@CHECKS.check(
    "fabric_manager_not_running",
    "error",
    "the node has NVSwitches, and Fabric Manager does not run",
    "Install nvidia-fabricmanager at the driver's exact version and start it. If it exits, read its journal.",
    hides=_STUCK,
)
def manager_not_running(node: Subject) -> Iterator[str]:
    manager = fabric_manager_of(node)
    if manager and manager["running"] is False and _fabric_works(node) is not True:
        yield "no /proc/*/comm is nv-fabricmanager"


@CHECKS.check(
    "fabric_manager_mismatch",
    "warning",
    "Fabric Manager cannot start, because its version is not the driver's",
    "Install it at the loaded driver's exact version, restart it, and hold both packages.",
    hides=("fabric_manager_not_running", *_STUCK),
)
def manager_mismatch(node: Subject) -> Iterator[str]:
    manager, driver = fabric_manager_of(node), node.facts["driver"]
    installed, loaded = manager and manager["version"], driver and driver["version"]
    if installed and loaded and installed != loaded and not node.facts["os"]["container"]:
        yield f"{PACKAGES} has Fabric Manager {installed}; /proc/driver/nvidia/version has {loaded}"


@CHECKS.check(
    "fabric_manager_needs_nvlsm",
    "error",
    "Fabric Manager lacks NVLSM or the ib_umad module, which this board needs",
    "Install nvlsm, load ib_umad now and at each boot, then restart nvidia-fabricmanager.",
    hides=("fabric_manager_not_running", *_STUCK),
)
def manager_needs_nvlsm(node: Subject) -> Iterator[str]:
    """While the fabric works, they may be in a driver container."""
    manager = fabric_manager_of(node)
    if manager and (_fabric_works(node) is False or any(manager_not_running(node))):
        yield from (f"{path} is missing" for path in manager["lacks"])


def _cuda_starts(node: Subject) -> bool:
    probe = peer_probe(node)
    return probe is not None and probe["driver"]["status"] == "ok"


def _fabric_works(node: Subject) -> bool | None:
    """NVML tells from Hopper on; before that only CUDA does."""
    probe = peer_probe(node)
    if any(fabric_not_ready(node)) or (probe and probe["driver"]["code"] == _NOT_READY):
        return False
    all_mig = all(gpu["mig"] for gpu in node.facts["gpus"])
    return True if all_mig or cliques(node) or _cuda_starts(node) else None


@CHECKS.check(
    "imex_channel_missing",
    "warning",
    "there is no usable IMEX channel, so GPU memory cannot be shared with other trays",
    f"At each boot, run mknod {IMEX_CHANNELS}/channel0 c MAJOR 0 with the major from /proc/devices. "
    "Give a container that device.",
)
def imex_channel_missing(node: Subject) -> Iterator[str]:
    imex = imex_of(node)
    if not imex or not imex["major"] or imex["channels"] is None or not (imex["running"] or imex["nodes"]):
        return
    if not imex["channels"] and not node.facts["scheduler"]:  # which makes one for each job
        yield f"{IMEX_CHANNELS} has no channel; /proc/devices gives the major {imex['major']}"
    for channel in imex["channels"]:
        if channel["major"] not in (None, imex["major"]):
            yield f"{IMEX_CHANNELS}/{channel['name']} has major {channel['major']}; /proc/devices has {imex['major']}"
