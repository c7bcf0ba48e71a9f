"""Keep AITER's compiled kernels usable: clear stale ones, remove dead builds' locks, and warm up."""

from __future__ import annotations

import json
import os

from ..._base.files import read_json, trusted_folder
from ..._base.process import run
from ..._runtime.changes import Changes
from ..._runtime.context import Context, deferral
from ..._runtime.records import ModuleResult
from .jit import JitFolder, JitState, is_stale, jit_folders, warmup_record
from .records import BuiltFor, KernelsRequest, Warmup


def ensure_kernels(context: Context, kernels: KernelsRequest, warmup: Warmup | None) -> ModuleResult:
    changes = Changes(context)
    cleared = [_tend(changes, folder, kernels) for folder in jit_folders(kernels["package"], kernels["folders"])]
    if warmup:
        _warm_up(changes, warmup, again=any(cleared) or warmup["again"])
        # It may have made a folder that was not there.
        for folder in jit_folders(kernels["package"], kernels["folders"]):
            _stamp(changes, folder, folder.describe(), kernels["built_for"])
    return changes.result()


def _tend(changes: Changes, folder: JitFolder, kernels: KernelsRequest) -> bool:
    """Returns whether it was cleared."""
    found = folder.describe()
    clear = bool(kernels["clear"] and (found["kernels"] or found["locks"])) or is_stale(found, kernels["built_for"])
    if clear:
        if found["holder"] == "running" or (found["holder"] == "unknown" and not kernels["clear"]):
            raise deferral("clearing AITER's kernels", [f"a build may be running in {folder.path}"])
        if changes.note(folder.path, f"{found['kernels']} compiled kernels\n", ""):
            changes.context.require_idle("clearing AITER's kernels")
            folder.clear()
            folder.remove_locks(found["locks"])
    elif found["holder"] == "gone" and changes.note(folder.path, "\n".join([*found["locks"], ""]), ""):
        folder.remove_locks(found["locks"])
    _stamp(changes, folder, found, kernels["built_for"])
    return clear


def _stamp(changes: Changes, folder: JitFolder, found: JitState, built_for: BuiltFor) -> None:
    before, after = (json.dumps(value, sort_keys=True) + "\n" for value in (found["built_for"], built_for))
    if found["exists"] and before != after and changes.note(folder.path, before, after):
        folder.stamp(built_for)


def _warm_up(changes: Changes, warmup: Warmup, again: bool) -> None:
    """A failure is kept on the node, where every later report finds it."""
    context, script = changes.context, warmup["script"]
    record = warmup_record(context.home)
    done = (read_json(record) or {}).get("key") == warmup["key"]
    if (done and not again) or not changes.note("warm-up", "", f"{script}\n"):
        return
    context.require_idle("AITER's warm-up")
    path = ":".join([os.path.dirname(warmup["python"]), os.environ.get("PATH", "/usr/bin")])
    env = {**warmup["env"], "PATH": path}
    outcome = run([warmup["python"], "-B", script], env=env, uid=warmup["uid"], timeout=warmup["timeout"])
    trusted_folder(context.prefix)
    error = context.scrub(outcome.last_line) if outcome.rc else None
    changes.write(record, json.dumps({"format": 1, "key": warmup["key"], "error": error}))
