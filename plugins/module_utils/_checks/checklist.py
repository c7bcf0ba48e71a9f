"""What a check is: a pure function that yields a line of evidence for every fault that it sees."""

from __future__ import annotations

import os
import traceback
from typing import Callable, Generic, Iterable, Iterator, Sequence, TypeVar

from .._base.finding import Finding, Severity
from .entry import UNKNOWN, Entry
from .subject import Subject

_Own = TypeVar("_Own")
_Look = Callable[[Subject], Iterable[str]]

CHECK_CRASHED = Entry(
    "check_crashed",
    "warning",
    "a check crashed, so its result is unknown",
    "This is a bug in gpufabric, and says nothing about the node. Report it with this evidence; until it is "
    "fixed, you may waive that check.",
    why_no_waiver=UNKNOWN,
)


class Checklist(Generic[_Own]):
    """The checks of one topic or component. _Own is a component's pins and settings."""

    def __init__(self) -> None:
        self._checks: list[tuple[Entry, Callable[[Subject, _Own], Iterable[str]]]] = []

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry, _look in self._checks]

    def check(
        self, check_id: str, severity: Severity, summary: str, remedy: str, hides: Sequence[str] = ()
    ) -> Callable[[_Look], _Look]:
        def add(look: _Look) -> _Look:
            self.check_against(check_id, severity, summary, remedy, hides)(lambda node, _own: look(node))
            return look

        return add

    def check_against(
        self, check_id: str, severity: Severity, summary: str, remedy: str, hides: Sequence[str] = ()
    ) -> Callable[[Callable[[Subject, _Own], Iterable[str]]], None]:
        """For a check that also takes the component's pins and settings."""
        return lambda look: self._checks.append((Entry(check_id, severity, summary, remedy, hides), look))

    def run(self, node: Subject, own: _Own) -> Iterator[Finding]:
        for entry, look in self._checks:
            try:
                if evidence := list(look(node, own)):
                    yield entry.finding("\n".join(evidence))
            except Exception as error:  # one check's bug must not cost the node the others
                yield crashed(entry.id, error, entry.counts(node.criteria["waivers"]))


def crashed(check: str, error: Exception, counts: bool = True) -> Finding:
    """A warning, unless nothing that the check could have found would count."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return CHECK_CRASHED.finding(
        f"{error!a:.300} at {os.path.basename(frame.filename)}:{frame.lineno}",
        severity="warning" if counts else "info",
        summary=f"the check {check} crashed because of a bug in gpufabric, so its result is unknown",
    )
