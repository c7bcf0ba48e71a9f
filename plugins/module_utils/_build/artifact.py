"""Get one artifact onto this node: from its own folder, the shared store, an upload, or a build."""

from __future__ import annotations

import os
from pathlib import Path

from .._base.as_user import login_uid
from .._base.files import trusted_folder, untrusted, why_untrusted
from .._base.problem import Problem
from .._runtime.context import Context
from .job import Job
from .records import ArtifactRecord, ArtifactRequest, ArtifactResult
from .store import Store, local_store


def ensure_artifact(context: Context, request: ArtifactRequest) -> ArtifactResult:
    name, state, record, upload = request["name"], request["state"], request["record"], request["upload"]
    local, shared = local_store(context.prefix), _shared_store(request["store"])
    if context.check_mode:
        found = local.verified(name)
        return {"changed": found is None, "record": found}
    trusted_folder(context.prefix)
    if state == "present":
        result = _from_stores(name, local, shared, record, upload)
    elif request["build"]:
        result = _from_build(Job(context, name, request["build"], local, shared), upload, start=state == "started")
    else:
        raise ValueError(f"the state {state} needs a build")
    if shared and result["record"]:
        stored = shared.verified(name)
        # Two builds of a key differ in their bytes; only one that was just made, or asked for, replaces the stored one.
        if not stored or ((record or state != "present") and stored["sha256"] != result["record"]["sha256"]):
            result["changed"] = shared.take(name, local.archive(name), result["record"])
    return result


def _shared_store(folder: str | None) -> Store | None:
    if not folder:
        return None
    if not os.path.isdir(folder):
        remedy = f"Mount the shared file system there, or make the folder with `mkdir -p {folder}`."
        raise Problem("store_missing", f"gpufabric_store {folder} is no folder", "", remedy)
    reason = why_untrusted(folder, also=login_uid())
    if reason:
        raise untrusted(folder, reason)
    return Store(Path(folder), os.stat(folder).st_uid)


def _from_stores(
    name: str, local: Store, shared: Store | None, wanted: ArtifactRecord | None, upload: str | None
) -> ArtifactResult:
    def acceptable(record: ArtifactRecord | None) -> bool:
        return record is not None and (wanted is None or record["sha256"] == wanted["sha256"])

    record = local.verified(name)
    if acceptable(record):
        return {"changed": False, "record": record}
    if upload and wanted:
        if not local.take(name, Path(upload), wanted, login_uid()):
            raise Problem("artifact_damaged", f"{name} was damaged on its way to the node", "", "Run again.")
        return {"changed": True, "record": wanted}
    record = shared.verified(name) if shared else None
    if shared and record and acceptable(record) and local.take(name, shared.archive(name), record, shared.uid):
        return {"changed": True, "record": record}
    return {"changed": False, "record": None}


def _from_build(job: Job, upload: str | None, start: bool) -> ArtifactResult:
    if start:
        job.start(upload)
        return {"changed": True, "record": None, "progress": "started"}
    if not job.wait():
        return {"changed": False, "record": None, "progress": job.progress()}
    return {"changed": True, "record": job.outcome()}
