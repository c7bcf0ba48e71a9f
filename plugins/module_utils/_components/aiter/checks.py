"""Checks of an AITER that gpufabric does not look after."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator, TypedDict, cast

from ..._checks.checklist import Checklist
from ..._checks.subject import Subject

if TYPE_CHECKING:  # the checks must load without Ansible
    from .state import AiterState


class Criteria(TypedDict):
    archs: list[str]  # that AITER is known to support


CHECKS: Checklist[Criteria] = Checklist()


@CHECKS.check(
    "aiter_locks_stale",
    "warning",
    "a killed build left locks that AITER's workers will wait for",
    "Remove them while nothing compiles, or let the role aiter manage this environment.",
)
def locks_stale(node: Subject) -> Iterator[str]:
    state = _unmanaged_aiter(node)
    for path, folder in state["jit"].items() if state else ():
        if folder["holder"] == "gone":
            yield from (f"{path}/{lock}: no process builds there" for lock in folder["locks"])


@CHECKS.check_against(
    "aiter_arch_unknown",
    "warning",
    "the environment's AITER may have no kernels for these GPUs",
    "Use an AITER that supports the arch, and set GPU_ARCHS to it.",
)
def arch_unknown(node: Subject, own: Criteria) -> Iterator[str]:
    if (state := _unmanaged_aiter(node)) and (installed := state["installed"]):
        for arch in sorted({gpu["arch"] for gpu in node.facts["gpus"] if gpu["arch"]} - set(own["archs"])):
            yield f"KFD's gfx_target_version gives {arch}, which {installed['folder']} is not known to support"


def _unmanaged_aiter(node: Subject) -> AiterState | None:
    """Where the role is in charge, it refuses an unknown arch and removes dead locks."""
    state = cast("AiterState | None", node.observation["components"].get("aiter"))
    managed = node.criteria["states"].get("aiter", "left_out") != "left_out"
    installed = state.get("installed") if state else None  # a failure has none
    return state if not managed and installed and installed["genuine"] else None
