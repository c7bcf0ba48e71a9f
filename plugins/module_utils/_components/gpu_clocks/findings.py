"""The findings about the GPUs' clocks."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id, failure

ENTRIES = by_id(
    failure(
        "clocks_unreadable", "the GPUs' clocks could not be read", "Make nvidia-smi -q -d CLOCK work, and run again."
    ),
    failure(
        "clocks_failed",
        "setting or resetting a GPU's clocks failed",
        "Look for Xid errors in the kernel log, and run again.",
    ),
    failure("clock_not_offered", "a GPU does not have the clock that is asked for", "Choose one that it has, or max."),
    Entry(
        "clocks_not_permitted",
        "warning",
        "the driver does not permit setting clocks or persistence",
        "Set them as root on the host, or add gpu_clocks to gpufabric_skip.",
    ),
    Entry(
        "clocks_unsupported",
        "warning",
        "the card or its driver cannot set a clock",
        "Set that clock to keep for this node.",
    ),
    Entry(
        "clocks_mig",
        "warning",
        "clocks are left alone in MIG mode, where all instances share them",
        "Set the clocks to keep for this node, or turn MIG off.",
    ),
    Entry(
        "clocks_not_kept",
        "warning",
        "without persistence mode, the driver forgets the clocks when a GPU is not in use",
        "Turn persistence on, or set the clocks to default.",
    ),
    Entry(
        "persistence_unsupported",
        "info",
        "persistence mode cannot be set",
        "Nothing, unless you set clocks: those need it to last.",
    ),
    Entry(
        "clocks_until_reboot", "info", "without systemd, a reboot resets the clocks", "Run site.yml after each reboot."
    ),
)
