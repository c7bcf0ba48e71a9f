"""A node's end of the bundle: take items in, gather them, and clear them away. Also for a container."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any, Mapping

from ..._base.as_user import copy_from_user, login_uid
from ..._base.files import locked, read_text, remove, sha256_of, trusted_folder
from ..._base.finding import Failure
from ..._base.problem import Problem
from ..._base.release import damage, staging
from ..._base.unpack import unpack
from ..._build.records import Checksum
from ..._fetch.bundle_items import depot
from ..._os_packages.database import PACKAGE_DB
from ..._runtime.context import Context
from .gather import gather
from .records import Delivery, GatherItem


def run_depot(context: Context, state: str, items: list[Any]) -> Mapping[str, object]:
    """Nothing here outlasts the run, so nothing counts as a change. The state says which kind the items are."""
    if context.check_mode:
        return {"changed": False}
    if state == "delivered":
        return {"changed": False, "lacking": _deliver(context, items)}
    if state == "gathered":
        return {"changed": False, "records": _gather(context, items)}
    if context.container_name:
        context.inside(clear, {})
    clear(context)
    return {"changed": False}


def clear(context: Context) -> None:
    if depot(context.prefix).exists():
        remove(trusted_folder(context.prefix, depot(context.prefix).name))


def receive(context: Context, items: list[Delivery]) -> list[str]:
    """Unpack the items that have an `upload`. Returns the names of the others that the node needs."""
    for item in items:
        if item.get("upload"):
            _unpack(context, item)
    return [item["name"] for item in items if not _has(context, item) and not _can_do_without(item)]


def _has(context: Context, item: Delivery) -> bool:
    return read_text(depot(context.prefix) / item["name"] / "sha256") == item["sha256"]


def _can_do_without(item: Delivery) -> bool:
    if item.get("paths"):
        return all(map(os.path.exists, item["paths"]))
    if packages := item.get("packages"):
        return set(packages) <= set(PACKAGE_DB.installed_versions()) and not PACKAGE_DB.lost_files(packages)
    return bool(item.get("release")) and damage(Path(item["release"])) is None


def _unpack(context: Context, item: Delivery) -> None:
    trusted_folder(context.prefix)
    folder = depot(context.prefix)
    with locked(folder, context.lock_timeout), staging(folder) as stage:
        copy_from_user(Path(item["upload"]), stage / "item.tar", login_uid())
        if sha256_of(stage / "item.tar") != item["sha256"]:
            raise Problem("artifact_damaged", f"{item['name']} was damaged on its way to the node", "", "Run again.")
        unpack(stage / "item.tar", stage / "item/content")
        (stage / "item/sha256").write_text(item["sha256"])
        remove(folder / item["name"])
        (stage / "item").rename(folder / item["name"])


def _deliver(context: Context, items: list[Delivery]) -> list[str]:
    if not context.container_name:
        return receive(context, items)
    with contextlib.ExitStack() as stack:
        for item in (item for item in items if item.get("upload")):
            trusted_folder(context.prefix)
            with locked(depot(context.prefix), context.lock_timeout), staging(depot(context.prefix)) as stage:
                copy_from_user(Path(item["upload"]), stage / "item.tar", login_uid())
                item["upload"] = stack.enter_context(context.container.holding(stage / "item.tar"))
        return context.inside(receive, {"items": items})


def _gather(context: Context, items: list[GatherItem]) -> dict[str, Checksum | Failure]:
    if not context.container_name:
        return gather(context, items)
    records = context.inside(gather, {"items": items})
    trusted_folder(context.prefix)
    with locked(depot(context.prefix), context.lock_timeout):
        for item in items:
            if "sha256" in records[item["name"]]:
                archive = depot(context.prefix) / f"{item['name']}.tar"
                context.container.copy_out(str(archive), archive)
    return records
