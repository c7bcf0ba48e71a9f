"""What explain answers."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._base.finding import FindingRecord


class LogFinding(FindingRecord):
    hosts: list[str]


class Explanation(TypedDict):
    findings: list[LogFinding]  # the likeliest root cause first


class Unreadable(Exception):
    """The text says which input, and why."""
