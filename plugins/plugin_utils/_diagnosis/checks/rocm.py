"""Checks of AMD nodes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....module_utils._checks.driver_findings import HIP_BY_STATUS, JOIN_GROUP
from ....module_utils._checks.wording import HIP
from ..._config.pins import pins
from .base import Subject, check, declare

for _id, _summary, _remedy in HIP_BY_STATUS.values():
    declare(_id, "error", _summary, _remedy)
declare(HIP.no_inventory[0], "warning", *HIP.no_inventory[1:])
declare("hip_ipc_failed", "error", "Two processes cannot share GPU memory", HIP.ipc_remedy)
declare("gpu_permission_denied", "warning", "the user may not open the GPUs", JOIN_GROUP)
declare(
    "aiter_locks",
    "warning",
    "AITER has build locks whose holder cannot be seen",
    "If nothing is compiling there, run once with aiter_clear_kernels=true.",
)
declare(
    "aiter_unpatched",
    "warning",
    "SGLang's Dockerfile changes AITER's source, and this build does not",
    "Give those changes as aiter_patches, or use the AITER of SGLang's image.",
)


@check(
    "aiter_locks_stale",
    "warning",
    "a killed build left locks that AITER's workers will wait for",
    "Remove them while nothing compiles, or let the role aiter manage this environment.",
)
def locks_stale(node: Subject) -> Iterator[str]:
    for path, folder in _unmanaged_aiter(node).get("jit", {}).items():
        if folder["holder"] == "gone":
            yield from (f"{path}/{lock}: no process builds there" for lock in folder["locks"])


@check(
    "aiter_arch_unknown",
    "warning",
    "the environment's AITER may have no kernels for these GPUs",
    "Use an AITER that supports the arch, and set GPU_ARCHS to it.",
)
def arch_unknown(node: Subject) -> Iterator[str]:
    if installed := _unmanaged_aiter(node).get("installed"):
        for arch in sorted({gpu["arch"] for gpu in node.facts["gpus"]} - {None, *pins("aiter")["archs"]}):
            yield f"KFD's gfx_target_version gives {arch}, which {installed['folder']} is not known to support"


def _unmanaged_aiter(node: Subject) -> dict[str, Any]:
    """Where the role is in charge, it refuses an unknown arch and removes dead locks."""
    seen = node.seen["components"].get("aiter") or {}
    managed = node.components.get("aiter", {}).get("state", "left_out") != "left_out"
    return seen if not managed and (seen.get("installed") or {}).get("genuine") else {}
