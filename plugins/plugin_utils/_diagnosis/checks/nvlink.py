"""Checks of NVLink, Fabric Manager and IMEX."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ....module_utils._checks.driver_findings import BY_CODE
from ....module_utils._checks.wording import CUDA
from ....module_utils._facts.nvlink_services import IMEX_CHANNELS, PACKAGES
from .base import Subject, check, declare, fleet_check
from .gpu_view import health, label, probed, readings

_NOT_READY = 802  # cuInit's
_STUCK = ("nvlink_fabric_not_ready", f"cuda_init_{_NOT_READY}")
# Behind a switch these use every link that they have. Cards with bridges, and models cut down for export, do not.
_FULLY_WIRED = re.compile(r"\b(A100|H100|H200|G?B[23]00)\b")
_MOST_ADDRESSES = 4

declare(
    "nvlink_down",
    "warning",
    "Some GPUs are cut off from the NVSwitch",
    CUDA.fast_link_remedy,
    hides=("peer_access_missing",),
)
declare("nvlink_absent", "warning", "NVLink or xGMI pairs are required, but there are none", CUDA.fast_link_remedy)


@check(
    "nvlink_links_down",
    "warning",
    "some NVLinks are down",
    f"{CUDA.fast_link_remedy} Drain the node and reset the GPUs; links that stay down need a repair.",
)
def links_down(node: Subject) -> Iterator[str]:
    """A GPU with no link up is the probe's nvlink_down, or a card that has no bridge."""
    linked = [(gpu, links) for gpu, links in readings(node, "nvlinks") if links["up"] and not gpu["mig"]]
    for gpu, links in linked:
        expected = max(theirs["up"] for other, theirs in linked if other["name"] == gpu["name"])
        if links["switch"] and _FULLY_WIRED.search(gpu["name"] or ""):
            expected = max(expected, links["up"] + len(links["down"]))
        if links["up"] < expected:
            down = f"; down: {', '.join(map(str, links['down']))}" if links["down"] else ""
            yield f"{label(gpu)}: NVML shows {links['up']} of {expected} links up{down}"


@check(
    "nvlink_fabric_not_ready",
    "error",
    "GPUs have not joined the NVSwitch fabric",
    BY_CODE[_NOT_READY][1],
    hides=(f"cuda_init_{_NOT_READY}", "nvlink_down", "nvlink_links_down", "peer_access_missing"),
)
def fabric_not_ready(node: Subject) -> Iterator[str]:
    if len(node.facts["gpus"]) == 1 and _cuda_driver(node).get("status") == "ok":
        return  # a lone GPU that works needs no fabric
    for gpu, fabric in readings(node, "fabric"):
        if not gpu["mig"] and (fabric["error"] or fabric["state"] not in ("none", "completed")):
            yield f"{label(gpu)}: NVML's fabric state is {', '.join(filter(None, (fabric['state'], fabric['error'])))}"


@check(
    "fabric_manager_not_running",
    "error",
    "the node has NVSwitches, and Fabric Manager does not run",
    "Install nvidia-fabricmanager at the driver's exact version and start it. If it exits, read its journal.",
    hides=_STUCK,
)
def manager_not_running(node: Subject) -> Iterator[str]:
    manager = health(node, "fabric_manager")
    if manager and manager["running"] is False and _fabric_works(node) is not True:
        yield "no /proc/*/comm is nv-fabricmanager"


@check(
    "fabric_manager_mismatch",
    "warning",
    "Fabric Manager cannot start, because its version is not the driver's",
    "Install it at the loaded driver's exact version, restart it, and hold both packages.",
    hides=("fabric_manager_not_running", *_STUCK),
)
def manager_mismatch(node: Subject) -> Iterator[str]:
    installed = (health(node, "fabric_manager") or {}).get("version")
    loaded = (node.facts["driver"] or {}).get("version")
    if installed and loaded and installed != loaded and not node.facts["os"]["container"]:
        yield f"{PACKAGES} has Fabric Manager {installed}; /proc/driver/nvidia/version has {loaded}"


@check(
    "fabric_manager_needs_nvlsm",
    "error",
    "Fabric Manager lacks NVLSM or the ib_umad module, which this board needs",
    "Install nvlsm, load ib_umad now and at each boot, then restart nvidia-fabricmanager.",
    hides=("fabric_manager_not_running", *_STUCK),
)
def manager_needs_nvlsm(node: Subject) -> Iterator[str]:
    """While the fabric works, they may be in a driver container."""
    manager = health(node, "fabric_manager")
    if manager and (_fabric_works(node) is False or any(manager_not_running(node))):
        yield from (f"{path} is missing" for path in manager["lacks"])


def _cuda_driver(node: Subject) -> dict[str, Any]:
    return probed(node, "driver") or {}


def _fabric_works(node: Subject) -> bool | None:
    """NVML tells from Hopper on; before that only CUDA does."""
    if any(fabric_not_ready(node)) or _cuda_driver(node).get("code") == _NOT_READY:
        return False
    all_mig = all(gpu["mig"] for gpu in node.facts["gpus"])
    return True if all_mig or _cliques(node) or _cuda_driver(node).get("status") == "ok" else None


def _cliques(node: Subject) -> list[str]:
    return [fabric["clique"] for _gpu, fabric in readings(node, "fabric") if fabric["clique"]]


@fleet_check(
    "imex_not_running",
    "warning",
    "IMEX does not run, so NVLink does not reach other trays",
    "List the domain's trays in nodes_config.cfg, the same on each, and start nvidia-imex.",
    hides=("imex_channel_missing",),
)
def imex_not_running(nodes: Sequence[Subject]) -> Iterator[tuple[str, str]]:
    trays = _trays(nodes)
    sharing = Counter(clique for node, _imex in trays for clique in set(_cliques(node)))
    for node, imex in trays:
        # A scheduler may start it for each job.
        if imex["running"] is not False or (node.facts["scheduler"] and not imex["enabled"]):
            continue
        if len(imex["nodes"] or []) > 1:
            yield node.name, f"no /proc/*/comm is nvidia-imex; {imex['nodes_file']} lists {len(imex['nodes'])} trays"
        elif any(sharing[clique] > 1 for clique in _cliques(node)):
            yield node.name, f"no /proc/*/comm is nvidia-imex, though other trays share clique {_cliques(node)[0]}"


@check(
    "imex_channel_missing",
    "warning",
    "there is no usable IMEX channel, so GPU memory cannot be shared with other trays",
    f"At each boot, run mknod {IMEX_CHANNELS}/channel0 c MAJOR 0 with the major from /proc/devices. "
    "Give a container that device.",
)
def imex_channel_missing(node: Subject) -> Iterator[str]:
    imex = health(node, "imex")
    if not imex or not imex["major"] or imex["channels"] is None or not (imex["running"] or imex["nodes"]):
        return
    if not imex["channels"] and not node.facts["scheduler"]:  # which makes one for each job
        yield f"{IMEX_CHANNELS} has no channel; /proc/devices gives the major {imex['major']}"
    for channel in imex["channels"]:
        if channel["major"] not in (None, imex["major"]):
            yield f"{IMEX_CHANNELS}/{channel['name']} has major {channel['major']}; /proc/devices has {imex['major']}"


@fleet_check(
    "imex_peers_differ",
    "error",
    "a tray's IMEX peer list differs from its peers'",
    "Give every tray of the domain the same file, in the same order, then restart nvidia-imex on each.",
    hides=("nvlink_clique_differs",),
)
def imex_peers_differ(nodes: Sequence[Subject]) -> Iterator[tuple[str, str]]:
    """Lists that share an address describe one domain. The one that fewer trays hold is wrong; in a tie, both."""
    domains = _domains(nodes)
    sharing = defaultdict(list)
    for listed in domains:
        for address in listed:
            sharing[address].append(listed)
    for listed, holders in domains.items():
        rivals = (other for address in listed for other in sharing[address] if other is not listed)
        rival = max(rivals, key=lambda other: len(domains[other]), default=None)
        if rival and len(domains[rival]) >= len(holders):
            difference = f"{_difference(listed, rival)}, unlike that of {domains[rival][0].name}"
            yield from ((node.name, f"{health(node, 'imex')['nodes_file']} {difference}") for node in holders)


@fleet_check(
    "nvlink_clique_differs",
    "warning",
    "GPUs are outside the NVLink clique of their IMEX domain",
    "Check the rack's NVLink partitions, and that the peer list is this rack's. "
    "Waive this where one domain spans several partitions on purpose.",
)
def clique_differs(nodes: Sequence[Subject]) -> Iterator[tuple[str, str]]:
    for listed, holders in _domains(nodes).items():
        counts = Counter(clique for node in holders for clique in _cliques(node))
        if len(listed) < 2 or len(counts) < 2:
            continue
        first, second = counts.most_common(2)
        for node in holders:
            for gpu, fabric in readings(node, "fabric"):
                own = fabric["clique"]
                rival, count = second if own == first[0] else first
                if own and count >= counts[own]:
                    yield node.name, f"{label(gpu)}: NVML's clique is {own}; {count} GPUs of the domain have {rival}"


def _trays(nodes: Sequence[Subject]) -> list[tuple[Subject, dict[str, Any]]]:
    return [(node, imex) for node in nodes if (imex := health(node, "imex"))]


def _domains(nodes: Sequence[Subject]) -> dict[tuple[str, ...], list[Subject]]:
    """The trays that hold each peer list. Where IMEX is stopped, the list may be that of a past job."""
    holders = defaultdict(list)
    for node, imex in _trays(nodes):
        if imex["nodes"] and imex["running"] is not False:
            holders[tuple(imex["nodes"])].append(node)
    return holders


def _difference(listed: tuple[str, ...], rival: tuple[str, ...]) -> str:
    parts = {"lacks": sorted(set(rival) - set(listed)), "has": sorted(set(listed) - set(rival))}
    words = [
        f"{verb} {', '.join(some[:_MOST_ADDRESSES])}{' and more' if len(some) > _MOST_ADDRESSES else ''}"
        for verb, some in parts.items()
        if some
    ]
    return " and ".join(words) or "has the addresses in another order"
