"""Read what a group's agents have printed."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from .....module_utils._base.process import TIMED_OUT
from .....module_utils._operations.prove.records import JobResult
from ...._model.validation import validated
from ..leaving import LeftOut, busy
from .causes import cause_of
from .records import Member, NodeAnswer, RankAnswer, Reading

LONGEST_ERROR = 500
MOST_ITEMS = 8
_LINE = re.compile(r"^gpufabric-proof (\d{1,6}) (.*)$", re.MULTILINE)
_METRIC = re.compile(r"[a-z][a-z0-9_]{0,60}")
_SLURM_BUSY = re.compile(
    r"nodes are busy|not available|unable to run now|Immediate execution impossible", re.IGNORECASE
)


def pieces(job: JobResult) -> dict[int, str]:
    """Each node's answer, by its place in the group. A user's profile may print other lines."""
    found = defaultdict(list)
    for place, piece in _LINE.findall(job["stdout"]):
        found[int(place)].append(piece)
    return {place: "".join(some) for place, some in found.items()}


def why_no_allocation(job: JobResult) -> LeftOut | None:
    """Of an srun whose tasks gave no answer. That is nobody's fault."""
    if job["rc"] == 127 or re.search(
        r"Unable to allocate resources|^srun: (unrecognized|error: Invalid)", job["stderr"], re.MULTILINE
    ):
        lines = [line[:300] for line in job["stderr"].strip().splitlines()[-3:]]
        return busy(lines) if _SLURM_BUSY.search(job["stderr"]) else LeftOut("\n".join(lines), "proof_not_run")
    return None


def reading(text: str | None, job: JobResult, member: Member) -> Reading:
    try:
        ranks = validated(NodeAnswer, json.loads(text or ""))["ranks"]
    except (ValueError, RecursionError):
        ranks = []
    if len(ranks) != member["test"]["ranks"]:
        return Reading(error=_why_silent(job), figures={}, transport=[], clues={})
    names = [_name(place, rank, member) for place, rank in enumerate(ranks)]
    failed = [(name, rank) for name, rank in zip(names, ranks, strict=True) if "metrics" not in rank]
    parts = dict(zip(names, ([rank] for rank in ranks), strict=True)) if member["test"].get("per_gpu") else {"": ranks}
    found = Reading(
        error=_first_error(failed, len(ranks)) if failed else None,
        figures={name: worst(rank.get("metrics", {}) for rank in some) for name, some in parts.items()},
        transport=sorted(_distinct(rank.get("transport", []) for rank in ranks)),
        clues={name: _distinct(rank.get("clues", []) for rank in some) for name, some in parts.items()},
    )
    if cause := cause_of(failed):
        found["cause"] = cause
    return found


def worst(figures: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """The longest of the times, and the lowest of the rates."""
    values = defaultdict(list)
    for name, value in (item for some in figures for item in some.items()):
        if _METRIC.fullmatch(name) and 0 <= value < 1e15:
            values[name].append(value)
    chosen = {name: (max if name.endswith("_us") else min)(some) for name, some in values.items()}
    return {name: float(f"{value:.4g}") for name, value in list(chosen.items())[:MOST_ITEMS]}


def _name(place: int, rank: RankAnswer, member: Member) -> str:
    index = member["gpus"].get(rank.get("gpu", ""))
    if index is None:
        return f"rank {place}"
    return f"GPU {index}" if member["test"]["ranks"] <= member["gpu_count"] else f"rank {place} on GPU {index}"


def _first_error(failed: list[tuple[str, RankAnswer]], count: int) -> str:
    """The others are likely its victims."""
    name, rank = min(failed, key=lambda item: item[1].get("failed_at", math.inf))
    text = f"{name}: {rank.get('error', 'it gave no result')}"[:LONGEST_ERROR]
    return text if len(failed) == 1 else f"{text} ({len(failed)} of {count} ranks failed)"


def _why_silent(job: JobResult) -> str:
    if job["rc"] in (None, TIMED_OUT):
        return "the ranks gave no answer by their deadline"
    said = job["stderr"].strip().splitlines() or [f"exit status {job['rc']}"]
    return f"the ranks did not start: {said[-1]}"[:LONGEST_ERROR]


def _distinct(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(text[:200] for some in lists for text in some))[:MOST_ITEMS]
