"""The findings about the extras."""

from __future__ import annotations

from ..._checks.entry import Entry, by_id, failure

ENTRIES = by_id(
    Entry(
        "optional_extra_failed",
        "warning",
        "an extra that is marked optional was not installed",
        "Deal with the cause in the evidence, and run site.yml.",
    ),
    failure(
        "path_taken",
        "something that gpufabric did not put there is at an extra's destination",
        "Move it away, or choose another path.",
    ),
)
