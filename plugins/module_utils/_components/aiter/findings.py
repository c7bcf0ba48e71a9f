"""The findings about AITER, besides those of its checks."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id, conflict, failure

ENTRIES = by_id(
    conflict(
        "aiter_unpinned",
        "no revision of AITER is given, and none can be read from SGLang's Dockerfile",
        "Set aiter_version, or aiter_dockerfile and aiter_stage.",
    ),
    Entry(
        "aiter_unpatched",
        "warning",
        "SGLang's Dockerfile changes AITER's source, and this build does not",
        "Give those changes as aiter_patches, or use the AITER of SGLang's image.",
    ),
    Entry(
        "aiter_locks",
        "warning",
        "AITER has build locks whose holder cannot be seen",
        "If nothing is compiling there, run once with aiter_clear_kernels=true.",
    ),
    Entry(
        "aiter_shadowed",
        "warning",
        "PYTHONPATH has another AITER, which jobs import first",
        "Take that folder out of PYTHONPATH.",
    ),
    Entry(
        "aiter_warmup_failed",
        "warning",
        "AITER's kernels were not warmed up, so the first job compiles them",
        "Set aiter_warmup_script to a script that works, and run site.yml.",
    ),
    failure(
        "aiter_unreadable",
        "the environment's AITER cannot be looked up",
        "Check that the target Python starts, and run again.",
    ),
)
