"""Every finding that gpufabric can give. Code that raises a Problem names its id, and does not import this."""

from __future__ import annotations

from .._checks import registry
from .._checks.checklist import CHECK_CRASHED
from .._checks.entry import by_id
from .._checks.findings import builds, fleet, gpus, proofs, runs, sources
from .._components import checks, findings

_DECLARED = (
    builds.ENTRIES,
    fleet.ENTRIES,
    gpus.ENTRIES,
    proofs.ENTRIES,
    runs.ENTRIES,
    sources.ENTRIES,
    *findings.ENTRIES,
)

CATALOGUE = by_id(
    CHECK_CRASHED,
    *(entry for checklist in registry.CHECKLISTS for entry in checklist.entries),
    *(entry for checklist in checks.CHECKLISTS for entry in checklist.entries),
    *(entry for entries in _DECLARED for entry in entries.values()),
)
