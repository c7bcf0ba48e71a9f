"""A failure that can be explained to the operator."""

from __future__ import annotations

import contextlib
import errno
from typing import Iterator

from .finding import Finding, FindingRecord


class Problem(Exception):
    """Becomes a finding in the report."""

    def __init__(self, finding_id: str, summary: str, evidence: str = "", remedy: str = "") -> None:
        super().__init__(summary)
        self.finding = Finding(finding_id, "error", summary, evidence, remedy)

    @classmethod
    def from_finding(cls, finding: FindingRecord) -> Problem:
        return cls(finding["id"], finding["summary"], finding["evidence"], finding["remedy"])


@contextlib.contextmanager
def explained_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Problem("disk_full", "the disk is full", str(error), "Free some space and run again.") from error
        remedy = "Check the path and its permissions. System changes need root or sudo."
        raise Problem("file_error", "a file could not be read or written", str(error), remedy) from error
