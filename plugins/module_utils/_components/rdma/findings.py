"""The findings about the RDMA software, besides those of its checks."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id

ENTRIES = by_id(
    Entry(
        "verbs_not_loadable",
        "error",
        "the verbs libraries do not load",
        "Install libibverbs and its providers from one source.",
    ),
    Entry(
        "rdma_vendor_stack_incomplete",
        "warning",
        "a vendor's RDMA stack lacks parts, and was left alone",
        "Add them with the vendor's installer; the distribution's packages conflict with it.",
    ),
)
