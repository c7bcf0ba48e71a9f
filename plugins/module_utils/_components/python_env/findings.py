"""The findings about the Python environment."""

from __future__ import annotations

from ..._checks.entry import by_id, conflict, failure

ENTRIES = by_id(
    conflict(
        "torch_unpinned",
        "no torch is pinned for this CUDA and Python",
        "Set python_env_torch, or gpufabric_python to an environment that has torch.",
    ),
    failure(
        "setting_forgotten",
        "the run would set up a second environment, because it lacks a setting that the node was set up with",
        "Give that setting again, or set python_env_second=true once.",
    ),
    conflict("nccl_missing", "python_env_nccl is set, but torch has no NCCL wheel", "Unset python_env_nccl."),
)
