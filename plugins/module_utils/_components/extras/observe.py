"""How each extra that was tried stands: its `failure`, or its `fault`, which is None while it is in place."""

from __future__ import annotations

from functools import partial
from typing import Callable, TypedDict

from ..._base.files import why_untrusted
from ..._base.finding import Finding, FindingRecord
from ..._base.problem import Problem
from ..._facts.observer import Place
from ..._python.installed import installed_packages
from .records import Entry, Record, file_fault, file_record, package_fault, package_record


class Request(TypedDict):
    packages: bool
    files: bool


class ItemState(TypedDict, total=False):
    """One of the two."""

    failure: FindingRecord
    fault: str | None


class _Unreadable(TypedDict, total=False):
    error: str


class Observed(_Unreadable):
    items: dict[str, ItemState]  # by key


def observe(place: Place, packages: bool, files: bool) -> Observed:
    """Runs where the target Python is."""
    prefix, python = place.prefix, place.facts["python"]
    items: dict[str, ItemState] = {}
    try:
        if files and not why_untrusted(prefix):
            items.update(_states(file_record(prefix), file_fault))
        if packages and python:
            fault = partial(package_fault, installed=installed_packages(python), uid=python["uid"])
            items.update(_states(package_record(python), fault))
    except Problem as problem:
        return {"items": items, "error": f"{problem}: {problem.finding.evidence}"}
    return {"items": items}


def _states(record: Record, fault: Callable[[Entry], str | None]) -> dict[str, ItemState]:
    return {
        key: {"failure": Finding.from_node(entry["failure"]).record()}
        if "failure" in entry
        else {"fault": fault(entry)}
        for key, entry in record.items.items()
    }
