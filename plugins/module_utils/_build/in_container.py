"""Artifacts for a container. The host keeps them too, so a recreated container compiles nothing."""

from __future__ import annotations

import contextlib
from pathlib import Path

from .._base.as_user import copy_from_user, login_uid
from .._base.durable import scratch
from .._base.files import trusted_folder
from .._base.problem import Problem
from .._runtime.context import Context
from .artifact import ensure_artifact
from .records import ArtifactRequest, ArtifactResult
from .store import local_store


def route_artifact(context: Context, request: ArtifactRequest) -> ArtifactResult:
    if not context.container_name:
        return ensure_artifact(context, request)
    if request["state"] != "present":
        return _build_inside(context, request)
    result = ensure_artifact(context, request)
    wanted: ArtifactRequest = {**request, "record": result["record"]}
    if result["record"] and not context.check_mode and not _inside(context, wanted, None)["record"]:
        with context.container.holding(local_store(context.prefix).archive(request["name"])) as copy:
            result["changed"] = _inside(context, wanted, copy)["changed"]
    return result


def _inside(context: Context, request: ArtifactRequest, upload: str | None) -> ArtifactResult:
    """The shared store is the host's."""
    theirs: ArtifactRequest = {**request, "store": None, "upload": upload}
    return context.inside(ensure_artifact, {"request": theirs})


def _build_inside(context: Context, request: ArtifactRequest) -> ArtifactResult:
    name, store = request["name"], local_store(context.prefix)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch(trusted_folder(context.prefix)))
        folder.chmod(0o711)  # the login user makes the copy of an upload
        upload = None
        if request["upload"]:
            source = folder / Path(request["upload"]).name
            copy_from_user(Path(request["upload"]), source, login_uid())
            upload = stack.enter_context(context.container.holding(source))
        result = _inside(context, request, upload)
        if result["record"]:
            context.container.copy_out(str(store.archive(name)), folder / name)
            if not store.take(name, folder / name, result["record"]):
                raise Problem(
                    "artifact_damaged", f"{name} was damaged on its way out of the container", "", "Run again."
                )
            # The host has it now, and this puts it into the shared store.
            ensure_artifact(context, {**request, "state": "present", "record": result["record"], "upload": None})
    return result
