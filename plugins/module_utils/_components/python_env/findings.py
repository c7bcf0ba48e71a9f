"""The findings about the Python environment."""

from __future__ import annotations

from ..._checks.entry import by_id, conflict

ENTRIES = by_id(
    conflict(
        "torch_unpinned",
        "no torch is pinned for this CUDA and Python",
        "Set python_env_torch, or gpufabric_python to an environment that has torch.",
    ),
    conflict("nccl_missing", "python_env_nccl is set, but torch has no NCCL wheel", "Unset python_env_nccl."),
)
