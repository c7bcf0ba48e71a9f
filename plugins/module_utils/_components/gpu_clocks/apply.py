"""Call the setters and keep the record. A copy of this runs at each boot, so it imports nothing of Ansible's."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from ..._base.files import untrusted, why_untrusted
from ..._base.isolate import IsolationError, isolated
from ..._base.problem import Problem, explained_os_errors
from ..._gpu import nvml
from .decide import CLOCKS, DENIED, Action, Wish, actions, findings
from .state import observe_clocks, save_records

TIMEOUT = 60
_REFUSALS = {
    nvml.NVML_ERROR_NO_PERMISSION: DENIED,
    nvml.NVML_ERROR_NOT_SUPPORTED: "not supported",
    nvml.NVML_ERROR_FUNCTION_NOT_FOUND: "not supported",
    nvml.NVML_ERROR_DEPRECATED: "not supported",
}
_REMEDY = "Check the GPUs with nvidia-smi, and run again."


def read_gpus(prefix: str) -> list[dict[str, Any]]:
    reason = why_untrusted(prefix)
    if reason:
        raise untrusted(prefix, reason)
    seen = observe_clocks(prefix, TIMEOUT)
    if seen["error"]:
        raise Problem("clocks_unreadable", "the GPUs' clocks could not be read", seen["error"], _REMEDY)
    return seen["gpus"]


def set_clocks(prefix: str, wish: Wish, gpus: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    """Updates gpus, and returns each change as subject, before and after. A GPU that fails stops no other."""
    done, errors = [], []
    for gpu in gpus:
        try:
            done += _set_gpu(wish, gpu)
        except IsolationError as error:
            gpu["record"] = {}
            errors.append(f"GPU {gpu['index']}: {error.reason}")
    try:
        save_records(prefix, gpus)
    except PermissionError:
        if done or os.geteuid() == 0:
            raise
    if errors:
        raise Problem("clocks_failed", "setting a GPU's clocks failed", "; ".join(errors), _REMEDY)
    return done


def _set_gpu(wish: Wish, gpu: dict[str, Any]) -> list[tuple[str, str, str]]:
    if gpu["persistence"] and not wish.persistence:
        gpu["record"] = {name: tried for name, tried in gpu["record"].items() if name not in CLOCKS}
    todo = actions(wish, [gpu], retry_denied=True)
    refusals = isolated(lambda: call_setters(gpu["index"], todo), timeout=TIMEOUT) if todo else []
    done = []
    for action, refusal in zip(todo, refusals):
        if not refusal:
            done.append((action.subject, action.before, action.after))
            if action.setting not in CLOCKS:
                gpu[action.setting] = action.value
        gpu["record"][action.setting] = {"value": action.value, "refusal": refusal}
    return done


def call_setters(index: int, todo: list[Action]) -> list[str | None]:
    library = nvml.Nvml()
    return [_call_setter(library, index, action) for action in todo]


def _call_setter(library: nvml.Nvml, index: int, action: Action) -> str | None:
    """The refusal, if any. What can be read is read back: a call that has no effect may still succeed."""
    device = library.device(index)
    try:
        if action.setting in CLOCKS:
            library.lock_clock(device, action.setting, action.value)
            return None
        if action.setting == "persistence":
            library.set_persistence(device, action.value)
            device = library.device(index)  # on GH200 and GB200, turning it off ends the handle
            return None if library.persistence(device) == action.value else "ignored"
        library.set_application_clocks(device, action.value)
        return None if library.application_clocks(device) == action.value else "ignored"
    except nvml.NvmlError as error:
        if error.code not in _REFUSALS:
            raise
        return _REFUSALS[error.code]


def at_boot(settings: str) -> int:
    """The exit status of the boot unit, whose output goes to the journal."""
    options = json.loads(settings)
    prefix, wish = options.pop("prefix"), Wish(**options)
    try:
        with explained_os_errors():
            gpus = read_gpus(prefix)
            lines = [f"{subject}: {after}" for subject, _before, after in set_clocks(prefix, wish, gpus)]
    except Problem as problem:
        sys.stderr.write(f"{problem}: {problem.finding.evidence}\n")
        return 1
    lines += [f"{finding['summary']}: {finding['evidence']}" for finding in findings(wish, gpus)]
    sys.stdout.writelines(f"{line}\n" for line in lines)
    return 0
