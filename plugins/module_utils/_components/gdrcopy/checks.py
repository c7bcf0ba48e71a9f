"""Checks of a gdrdrv that gpufabric does not look after."""

from __future__ import annotations

from typing import Iterator

from ..._checks.checklist import Checklist
from ..._checks.host_view import in_container
from ..._checks.subject import Subject

CHECKS: Checklist[None] = Checklist()


@CHECKS.check(
    "gdrdrv_device_wrong",
    "warning",
    "gdrdrv is loaded, but jobs cannot open it",
    "Make /dev/gdrdrv anew at each boot, with the major in /proc/devices. The role gdrcopy does.",
)
def _gdrdrv_device_wrong(node: Subject) -> Iterator[str]:
    # A container need not have been given it, and the receipt of our own install covers it.
    covered = "gdrcopy" in node.observation["receipts"] and "gdrcopy" in node.criteria["states"]
    health = node.facts["host_health"]
    if health and (fault := health["gdrdrv_fault"]) and not in_container(node) and not covered:
        yield f"/proc/devices lists gdrdrv, and {fault}"
