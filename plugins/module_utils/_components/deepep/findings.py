"""The findings about DeepEP, besides those of its checks."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id, conflict

# As AWS ran it, in awslabs/awsome-distributed-ai#1234.
ON_EFA = (
    "On EFA, DeepEP V2 works through AWS's fork, amazon-contributing/DeepEP: name it with deepep_preset=v2, "
    "deepep_repo and deepep_version. AWS ran it with NCCL 2.31.2, aws-ofi-nccl built with --enable-gdaki, and "
    "NCCL_GIN_TYPE=5."
)

ENTRIES = by_id(
    Entry(
        "deepep_not_for_efa",
        "warning",
        "this DeepEP 2 is not known to work between nodes over EFA",
        f"{ON_EFA} If your jobs stay inside one node, waive this.",
    ),
    Entry(
        "nvshmem_incompatible",
        "warning",
        "the DeepEP to install fails or hangs between nodes with this NVSHMEM",
        "Let gpufabric choose the DeepEP. If the commit is known to work, set deepep_nvshmem_versions.",
    ),
    Entry(
        "nccl_too_old",
        "warning",
        "the DeepEP preset needs a newer NCCL than the environment has",
        "Set python_env_nccl, or deepep_preset=v1.",
    ),
    Entry(
        "deepep_unexpected",
        "warning",
        "vLLM or SGLang expects another DeepEP",
        "Let gpufabric choose the DeepEP, or set deepep_wheel to what it expects.",
        hides=("deepep_unfit",),
    ),
    conflict(
        "cuda_too_old",
        "the DeepEP preset needs a newer CUDA toolkit",
        "Set gpufabric_cuda_home to a newer one, or unset deepep_preset.",
    ),
    conflict("torch_too_old", "the DeepEP preset needs a newer torch", "Upgrade torch, or unset deepep_preset."),
    conflict("kernel_too_old", "the DeepEP preset needs a newer Linux", "Upgrade the kernel, or unset deepep_preset."),
    conflict(
        "wheel_for_other_python",
        "the DeepEP wheel is for another Python or CPU",
        "Use the wheel for this Python, or build from source.",
    ),
)
