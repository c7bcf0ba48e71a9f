"""Bring every extra into place. An optional one's failure is recorded, and a required one's is raised."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Callable, TypeVar

from ..._base.files import locked, trusted_folder
from ..._base.problem import Problem, explained_os_errors
from ..._python.installed import installed_packages
from ..._python.records import Environment
from ..._runtime.changes import Changes
from ..._runtime.context import Context, deferral
from ..._runtime.records import ModuleResult
from .items import FileItem, Item, PackageItem
from .packages import install
from .places import put_file
from .records import Entry, Record, file_fault, file_record, package_fault, package_record

_Item = TypeVar("_Item", bound=Item)


def ensure_extras(
    context: Context,
    packages: list[PackageItem],
    files: list[FileItem],
    environment: Environment | None,
    writer: bool,
    busy_elsewhere: list[str],
) -> ModuleResult:
    changes = Changes(context)

    def ensure() -> ModuleResult:
        if packages and environment and writer:
            _ensure_packages(changes, packages, environment, busy_elsewhere)
        if files:
            _ensure_files(changes, files, environment["uid"] if environment else 0)
        return changes.result()

    if context.check_mode:
        return ensure()
    with locked(trusted_folder(context.prefix, "extras"), context.lock_timeout):
        return ensure()


def _ensure_packages(
    changes: Changes, items: list[PackageItem], python: Environment, busy_elsewhere: list[str]
) -> None:
    record = package_record(python)
    installed = installed_packages(python)

    def put(item: PackageItem) -> Entry:
        if busy_elsewhere:
            raise deferral("installing extras in a shared environment", busy_elsewhere)
        changes.context.require_idle("installing extras")
        # So that no extra moves another out of its range.
        firm = [other for other in items if not other["optional"] or "name" in record.items.get(other["key"], {})]
        constraints = [other["constraint"] for other in firm if "requirement" in other and other["constraint"]]
        try:
            return install(changes.context, python, item, constraints)
        finally:
            installed.clear()
            installed.update(installed_packages(python))

    fault = partial(package_fault, installed=installed, uid=python["uid"])
    _converge(changes, record, items, fault, put)
    if not changes.context.check_mode:  # a later one may have moved an earlier one within its range
        _converge(changes, record, [item for item in items if "name" in record.items[item["key"]]], fault, put)


def _ensure_files(changes: Changes, items: list[FileItem], uid: int) -> None:
    record = file_record(changes.context.prefix)
    ours = {entry.get("path") for entry in record.items.values()}

    def put(item: FileItem) -> Entry:
        url, path = item["url"], item["path"]
        sha256 = item["sha256"] or record.first_checksums.get(f"{url} {path}")
        described = put_file(changes.context, url, sha256, Path(path), path in ours, uid)
        if not sha256:
            record.first_checksums[f"{url} {path}"] = described["sha256"]
        return {"path": path, "file": described}

    _converge(changes, record, items, file_fault, put)


def _converge(
    changes: Changes,
    record: Record,
    items: list[_Item],
    fault: Callable[[Entry], str | None],
    put: Callable[[_Item], Entry],
) -> None:
    context = changes.context
    for item in items:
        entry = record.items.get(item["key"])
        if entry and "failure" not in entry and not fault(entry):
            continue
        if not context.check_mode:
            entry = record.items[item["key"]] = _attempt(context, item, put)
            record.save()
        if context.check_mode or "failure" not in (entry or {}):
            changes.note(item["label"], "", f"{item['label']}\n")


def _attempt(context: Context, item: _Item, put: Callable[[_Item], Entry]) -> Entry:
    try:
        with explained_os_errors():
            return put(item)
    except Problem as problem:
        if not item["optional"] or problem.finding.id == "deferred":
            raise
        return {"failure": context.scrubbed(problem.finding)}
