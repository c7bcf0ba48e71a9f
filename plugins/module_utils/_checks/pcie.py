"""Checks of the PCIe paths of the GPUs and NICs."""

from __future__ import annotations

import re
from typing import Iterator

from .._facts.pci import DEVICES
from .._facts.records import PcieDevice
from .._probes.records import Pair
from .checklist import Checklist
from .gpu_view import pcie_of, peer_probe
from .peer_findings import FAULTS, PAIR_FAULT_IDS
from .subject import Subject
from .wording import PCIE_REMEDY

CHECKS: Checklist[None] = Checklist()
_REDIRECTS = {"ReqRedir+": 0x4, "CmpltRedir+": 0x8}  # SrcValid alone diverts nothing


@CHECKS.check(
    "pcie_link_narrow",
    "warning",
    "a PCIe link of a GPU or NIC runs below its width",
    "Drain the node and power it off and on. If the link stays narrow, reseat the card, its riser and its cables.",
)
def link_narrow(node: Subject) -> Iterator[str]:
    devices = _devices(node)
    for device in devices:
        if device["name"].startswith("GPU ") and _has_grace(node):
            continue
        for link in device["links"]:
            # A slot may be narrow by design. Where its port cannot be seen, like devices show what is possible.
            offered = link["port_width"] or _widest_of_its_kind(device, devices)
            if link["width"] < (expected := min(link["max_width"], offered)):
                yield f"{device['name']}: {DEVICES}/{link['pci']}/current_link_width is {link['width']}, not {expected}"


@CHECKS.check(
    "pcie_acs_redirect",
    "warning",
    "PCIe ACS sends traffic between GPUs and NICs through the CPU",
    "Turn ACS off in the firmware, or at each boot with setpci -s ADDRESS ECAP_ACS+6.w=0000. "
    "That removes isolation which passthrough to virtual machines needs.",
)
def acs_redirect(node: Subject) -> Iterator[str]:
    for port in pcie_of(node)["acs"] if _devices(node) and not _has_grace(node) else []:
        if flags := [name for name, bit in _REDIRECTS.items() if (port["control"] or 0) & bit]:
            yield f"{DEVICES}/{port['pci']}/config: ACS control is {port['control']:#06x} ({' '.join(flags)})"


@CHECKS.check(
    "iommu_translates",
    "warning",
    "the IOMMU translates addresses between GPUs",
    "Boot with iommu=pt.",
)
def iommu_translates(node: Subject) -> Iterator[str]:
    """ROCm asks for passthrough. CUDA needs it only for peer writes over PCIe, and the probe may have proven those."""
    at_stake = node.facts["platform"] == "rocm" or any(pair["status"] != "ok" for pair in _pcie_pairs(node))
    devices = _devices(node)
    if at_stake and devices and len(node.facts["gpus"]) > 1 and not pcie_of(node)["virtual"]:
        for device in devices:
            if device["name"].startswith("GPU ") and device["iommu"] in ("DMA", "DMA-FQ"):
                yield f"{device['name']}: {DEVICES}/{device['pci']}/iommu_group/type is {device['iommu']}"


@CHECKS.check(
    "pcie_peer_blocked",
    "error",
    "peer writes over PCIe fail while ACS or the IOMMU is in their way",
    PCIE_REMEDY,
    hides=("pcie_acs_redirect", "iommu_translates", *PAIR_FAULT_IDS.values()),
)
def peer_blocked(node: Subject) -> Iterator[str]:
    """Only when every faulty pair goes over PCIe: ACS does not explain a fault on NVLink."""
    faulty = [pair for pair in _pairs(node) if pair["status"] in FAULTS]
    if {pair["link"] for pair in faulty} == {"pcie"}:
        yield from acs_redirect(node)
        yield from iommu_translates(node)


def _devices(node: Subject) -> list[PcieDevice]:
    return pcie_of(node)["devices"]


def _has_grace(node: Subject) -> bool:
    """Its GPUs reach the CPU over NVLink-C2C, and its vendor prescribes ACS settings of its own."""
    return any(re.search(r"\bG[HB][23]00\b", gpu["name"] or "") for gpu in node.facts["gpus"])


def _widest_of_its_kind(device: PcieDevice, devices: list[PcieDevice]) -> int:
    own = (other["links"][0] for other in devices if other["model"] == device["model"] and other["links"])
    return max(link["width"] for link in own)


def _pairs(node: Subject) -> list[Pair]:
    probe = peer_probe(node)
    return probe["pairs"] if probe else []


def _pcie_pairs(node: Subject) -> list[Pair]:
    return [pair for pair in _pairs(node) if pair["link"] == "pcie" and pair.get("can_access")]
