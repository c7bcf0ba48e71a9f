"""Artifacts for a container. The host keeps them too, so a recreated container compiles nothing."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from .._base.as_user import copy_from_user, login_uid
from .._runtime.context import Context
from .._base.durable import scratch
from .._base.files import trusted_folder
from .._base.problem import Problem
from .artifact import ensure_artifact
from .store import local_store


def route_artifact(context: Context, **request: Any) -> dict[str, Any]:
    if not context.container_name:
        return ensure_artifact(context, **request)
    if request["state"] != "present":
        return _build_inside(context, request)
    result = ensure_artifact(context, **request)
    inside = {**request, "store": None, "record": result["record"], "upload": None}
    if result["record"] and not context.check_mode and not context.inside(ensure_artifact, inside)["record"]:
        with context.container.holding(local_store(context.prefix).archive(request["name"])) as copy:
            result["changed"] = context.inside(ensure_artifact, {**inside, "upload": copy})["changed"]
    return result


def _build_inside(context: Context, request: dict[str, Any]) -> dict[str, Any]:
    name, store = request["name"], local_store(context.prefix)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch(trusted_folder(context.prefix)))
        folder.chmod(0o711)  # the login user makes the copy of an upload
        upload = None
        if request["upload"]:
            source = folder / Path(request["upload"]).name
            copy_from_user(Path(request["upload"]), source, login_uid())
            upload = stack.enter_context(context.container.holding(source))
        result = context.inside(ensure_artifact, {**request, "store": None, "upload": upload})
        if result["record"]:
            context.container.copy_out(str(store.archive(name)), folder / name)
            if not store.take(name, folder / name, result["record"]):
                raise Problem(
                    "artifact_damaged", f"{name} was damaged on its way out of the container", "", "Run again."
                )
            ensure_artifact(context, name, "present", request["store"], result["record"], None, None)  # for the store
    return result
