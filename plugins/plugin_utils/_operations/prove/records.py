"""What the controller tells a node in one round, whatever the test."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypedDict

from ....module_utils._operations.prove.records import Job, JobResult
from ..._model.report import End


class PairedJob(Job, total=False):
    partner: str  # the server that must listen before it starts


class _Progress(TypedDict, total=False):
    group: list[str]  # the nodes that must all have started for its jobs to mean anything
    longest: int  # of a job's output
    ready: list[str]  # once it has started
    results: dict[str, JobResult]  # once it has finished


class Assignment(_Progress):
    """A node's jobs in one round, as client or as server. Ranks need no server, so they count as clients."""

    test: str  # its label
    ticket: str
    jobs: dict[str, PairedJob]
    lifetime: int
    start_timeout: int


Assigned = Callable[[str], dict[End, Assignment]]  # gives a node's, with what has come of them
