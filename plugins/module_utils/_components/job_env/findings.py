"""The findings about the jobs' settings, besides those of its checks."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id

ENTRIES = by_id(
    Entry(
        "gid_index_differs",
        "warning",
        "job_env_gid_index is set, and no GID index fits every port",
        "Give every port an address in the same way. Meanwhile NCCL and NVSHMEM choose for themselves.",
    ),
    Entry(
        "hostname_is_loopback",
        "warning",
        "Gloo would offer other nodes a loopback address",
        "Name the interface that joins the nodes in job_env_variables, as GLOO_SOCKET_IFNAME; or give the node's name "
        "its real address in /etc/hosts.",
    ),
    Entry(
        "slurmd_memlock",
        "warning",
        "Slurm's jobs cannot lock enough memory",
        "Give slurmd.service LimitMEMLOCK=infinity, and restart it.",
    ),
)
