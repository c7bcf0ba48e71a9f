"""The findings about MSCCL++."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id

ENTRIES = by_id(
    Entry(
        "mscclpp_not_sglangs",
        "info",
        "the environment's SGLang was made for another MSCCL++, and may miss algorithms in this one",
        "Set mscclpp_version to the one that SGLang uses.",
    ),
)
