"""Call the setters and keep the record. A copy of this runs at each boot, so it imports nothing of Ansible's."""

from __future__ import annotations

import json
import os
import sys

from ..._base.files import untrusted, why_untrusted
from ..._base.isolate import IsolationError, isolated
from ..._base.problem import Problem, explained_os_errors
from ..._gpu import nvml
from .decide import CLOCKS, DENIED, ClockChange, Wish, actions, findings
from .records import GpuClockState
from .state import read_clocks, save_records

TIMEOUT = 60
_REFUSALS = {
    nvml.NVML_ERROR_NO_PERMISSION: DENIED,
    nvml.NVML_ERROR_NOT_SUPPORTED: "not supported",
    nvml.NVML_ERROR_FUNCTION_NOT_FOUND: "not supported",
    nvml.NVML_ERROR_DEPRECATED: "not supported",
}
_REMEDY = "Run nvidia-smi -q -d CLOCK on the node to see which GPU fails, and run again once it answers."


def read_gpus(prefix: str) -> list[GpuClockState]:
    reason = why_untrusted(prefix)
    if reason:
        raise untrusted(prefix, reason)
    try:
        return read_clocks(prefix, TIMEOUT)
    except IsolationError as error:
        summary = "the GPUs' clocks could not be read"
        raise Problem("clocks_unreadable", summary, f"NVML: {error.reason}", _REMEDY) from error


def set_clocks(prefix: str, wish: Wish, gpus: list[GpuClockState]) -> list[tuple[str, str, str]]:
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


def _set_gpu(wish: Wish, gpu: GpuClockState) -> list[tuple[str, str, str]]:
    if gpu["persistence"] and not wish.persistence:
        gpu["record"] = {name: tried for name, tried in gpu["record"].items() if name not in CLOCKS}
    todo = actions(wish, [gpu], retry_denied=True)
    refusals = isolated(lambda: call_setters(gpu["index"], todo), timeout=TIMEOUT) if todo else []
    done = []
    for change, refusal in zip(todo, refusals):
        if not refusal:
            done.append((change.subject, change.before, change.after))
            if isinstance(change.value, bool):
                gpu["persistence"] = change.value
            elif isinstance(change.value, dict):
                gpu["application"] = change.value
        gpu["record"][change.setting] = {"value": change.value, "refusal": refusal}
    return done


def call_setters(index: int, todo: list[ClockChange]) -> list[str | None]:
    library = nvml.Nvml()
    return [_call_setter(library, index, change) for change in todo]


def _call_setter(library: nvml.Nvml, index: int, change: ClockChange) -> str | None:
    """The refusal, if any. What can be read is read back: a call that has no effect may still succeed."""
    device, value = library.device(index), change.value
    try:
        if isinstance(value, bool):
            library.set_persistence(device, value)
            device = library.device(index)  # on GH200 and GB200, turning it off ends the handle
            return None if library.persistence(device) == value else "ignored"
        if isinstance(value, dict):
            library.set_application_clocks(device, value)
            return None if library.application_clocks(device) == value else "ignored"
        library.lock_clock(device, change.setting, value)
        return None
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
