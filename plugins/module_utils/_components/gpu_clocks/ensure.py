"""Set the clocks now, and keep the program and the unit that set them at each boot."""

from __future__ import annotations

import inspect
import json
import os
from pathlib import Path
from typing import Any

from ..._base import files as _files
from ..._base import finding, isolate, sysroot
from ..._base import problem as _problem
from ..._gpu import nvml
from ..._runtime.changes import HEADER, Changes, system_python
from ..._runtime.context import Context
from . import apply, decide, state
from .restore import remember

UNIT = "gpufabric-gpu-clocks.service"
_UNIT_TEXT = """[Unit]
Description=Set the GPUs' persistence mode and clocks
After=systemd-modules-load.service nvidia-persistenced.service nvidia-fabricmanager.service
Before=slurmd.service kubelet.service docker.service

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=180
ExecStart={python} -I -S -B "{folder}"

[Install]
WantedBy=multi-user.target
"""
_MAIN_TEXT = """import sys

from gpufabric._components.gpu_clocks.apply import at_boot

sys.exit(at_boot({settings!r}))
"""
_COPIES = {
    "gpufabric/_base/files.py": _files,
    "gpufabric/_base/finding.py": finding,
    "gpufabric/_base/problem.py": _problem,
    "gpufabric/_base/sysroot.py": sysroot,
    "gpufabric/_base/isolate.py": isolate,
    "gpufabric/_gpu/nvml.py": nvml,
    "gpufabric/_components/gpu_clocks/decide.py": decide,
    "gpufabric/_components/gpu_clocks/state.py": state,
    "gpufabric/_components/gpu_clocks/apply.py": apply,
}


def program_files(prefix: str) -> list[str]:
    return [str(_program(prefix) / name) for name in (*_COPIES, "__main__.py")]


def ensure_clocks(
    context: Context, persistence: bool, graphics: str, memory: str, at_boot: bool | None
) -> dict[str, Any]:
    try:
        wish = decide.Wish(persistence, decide.parse_clock("graphics", graphics), decide.parse_clock("memory", memory))
    except ValueError as error:
        raise _problem.Problem("bad_setting", str(error), "", "Correct it and run again.") from error
    changes, gpus = Changes(context), apply.read_gpus(context.prefix)
    todo = decide.actions(wish, gpus, retry_denied=not context.check_mode)
    done = [(action.subject, action.before, action.after) for action in todo]
    if todo:
        context.require_idle("setting the GPUs' clocks")
        if not context.check_mode:
            remember(context.prefix, todo)
            done = apply.set_clocks(context.prefix, wish, gpus)
    for subject, before, after in done:
        changes.note(subject, f"{before}\n", f"{after}\n")
    if at_boot:
        _install(changes, wish)
    elif at_boot is False:
        changes.boot_unit(UNIT, None)
        for path in program_files(context.prefix):
            changes.write(Path(path), None)
    findings = decide.findings(wish, gpus)
    warnings = [f"{each['summary']} ({each['evidence']})" for each in findings if each["severity"] == "warning"]
    changed = [f"{subject}: {after}" for subject, _before, after in done]
    return changes.result(clock_changes=changed, findings=findings, msg="; ".join(warnings))


def _program(prefix: str) -> Path:
    return Path(prefix, "libexec", "gpu_clocks")


def _install(changes: Changes, wish: decide.Wish) -> None:
    prefix = os.path.abspath(changes.context.prefix)
    folder = _program(prefix)
    if not changes.context.check_mode:
        _files.trusted_folder(prefix)
    for name, module in _COPIES.items():
        changes.write(folder / name, inspect.getsource(module))
    settings = json.dumps({"prefix": prefix, **wish._asdict()})
    changes.write(folder / "__main__.py", HEADER + _MAIN_TEXT.format(settings=settings))
    quoted = str(folder).translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}))
    changes.boot_unit(UNIT, _UNIT_TEXT.format(python=system_python(), folder=quoted))
