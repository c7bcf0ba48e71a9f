"""An entry of the catalogue: what a finding's id stands for."""

from __future__ import annotations

from typing import Collection, NamedTuple, Sequence

from .._base.finding import LONGEST_TEXT, Finding, Severity

# Why a waiver would make a wrong `ready`.
UNKNOWN = "the node's state is not known"
NOT_DONE = "the work that was asked for is not done"


class Entry(NamedTuple):
    id: str
    severity: Severity  # the usual one
    summary: str  # what it means
    remedy: str
    hides: Sequence[str] = ()  # the ids of its consequences
    why_no_waiver: str = ""

    @property
    def waivable(self) -> bool:
        return not self.why_no_waiver

    def counts(self, waived: Collection[str]) -> bool:
        """Whether finding it would change a node's status."""
        return self.severity != "info" and self.id not in waived

    def finding(
        self, evidence: str = "", severity: Severity | None = None, summary: str = "", remedy: str = ""
    ) -> Finding:
        """With the entry's own texts, unless the case has better ones."""
        severity = severity or self.severity
        return Finding(self.id, severity, summary or self.summary, evidence[:LONGEST_TEXT], remedy or self.remedy)


def failure(finding_id: str, summary: str, remedy: str) -> Entry:
    """Of a step that failed or was refused."""
    return Entry(finding_id, "error", summary, remedy, why_no_waiver=NOT_DONE)


def conflict(finding_id: str, summary: str, remedy: str) -> Entry:
    """Of what keeps a component from being planned: a warning under `auto`, and an error when it is named."""
    return Entry(finding_id, "warning", summary, remedy)


def by_id(*entries: Entry) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for entry in entries:
        if found.setdefault(entry.id, entry) is not entry:
            raise ValueError(f"two entries have the id {entry.id}")
    return found
