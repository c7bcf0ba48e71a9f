"""The findings about pplx-kernels."""

from __future__ import annotations

from ..._checks.entry import by_id, conflict

ENTRIES = by_id(
    conflict(
        "nvshmem_without_cmake",
        "pplx-kernels needs CMake files, which NVSHMEM's wheels lack",
        "Set nvshmem_from to archive or source.",
    ),
    conflict(
        "nvshmem_without_static_library",
        "pplx-kernels needs a static library that this NVSHMEM lacks",
        "Choose an older nvshmem_version.",
    ),
)
