"""The findings about NVSHMEM."""

from __future__ import annotations

from ..._checks.entry import by_id, conflict, failure

ENTRIES = by_id(
    failure(
        "nvshmem_removed",
        "the NVSHMEM wheel that torch needs was removed from the environment",
        "Install it again, as the finding's remedy says. The node is not changed until then.",
    )._replace(hides=("load_failed", "library_shadowed")),
    failure(
        "nvshmem_replaced",
        "pip has replaced NVSHMEM with a version that torch does not ask for, and that the stack was not built for",
        "Install torch's version again, or set nvshmem_version to the new one and run site.yml.",
    )._replace(hides=("load_failed", "library_shadowed")),
    conflict(
        "nvshmem_not_in_torch",
        "NVSHMEM is to come from torch, which has none",
        "Set gpufabric_python, or nvshmem_from=wheel.",
    ),
    conflict(
        "nvshmem_unavailable",
        "no NVSHMEM of that version is known for this CUDA and CPU",
        "Set another nvshmem_version, or take NVSHMEM from elsewhere with nvshmem_from.",
    ),
    failure(
        "nvshmem_incomplete",
        "this NVSHMEM lacks headers or libraries",
        "Set another nvshmem_version, or take NVSHMEM from elsewhere with nvshmem_from.",
    ),
    failure(
        "nvshmem_no_ibgda",
        "this NVSHMEM was built without IBGDA",
        "Set another nvshmem_version, or take NVSHMEM from elsewhere with nvshmem_from.",
    ),
    failure(
        "nvshmem_not_loadable",
        "this NVSHMEM's host library does not load",
        "Set another nvshmem_version, or take NVSHMEM from elsewhere with nvshmem_from.",
    ),
    failure(
        "nvshmem_wrong_version",
        "this NVSHMEM is not the version that was asked for",
        "Set nvshmem_version to the version that this source holds.",
    ),
)
