"""The target Python environment: made with a pinned torch, or the user's own, whose torch is never changed."""

from __future__ import annotations

import os
import sys
from functools import partial
from pathlib import Path

from ..._base.as_user import as_user
from ..._base.durable import move_into_place
from ..._base.files import locked, read_text, trusted_folder, write_atomically
from ..._base.problem import Problem
from ..._base.process import run
from ..._base.release import staging
from ..._build.resources import require_disk
from ..._facts.python_env import read_python
from ..._facts.records import Python
from ..._fetch.records import WheelLocation
from ..._receipts.environments import move_receipts
from ..._runtime.context import Context, deferral
from ..._runtime.records import ModuleResult
from ..._uv.client import Uv
from .records import Move, NcclPin, TorchPin

TORCH_DISK_MB = 8000
LONGEST_IMPORT = 900


def ensure_environment(
    context: Context,
    python: str,
    uv: WheelLocation,
    torch: TorchPin | None,
    nccl: NcclPin | None,
    registration: dict[str, str],
    writer: bool,
    busy_elsewhere: list[str],
    move: Move | None = None,
) -> ModuleResult:
    found = read_python(python)
    changes = _ensure_torch(context, python, found, uv, torch) if torch else []
    if changes and not context.check_mode:
        found = read_python(python)
    if found is None:
        if not context.check_mode:
            remedy = f"Run `{python} -V` on the node to see why, or set gpufabric_python to one that runs."
            raise Problem("python_unusable", f"{python} does not run", "", remedy)
        return _result(changes)
    if nccl and (not found["nccl"] or found["nccl"]["version"] != nccl["version"]):
        if busy_elsewhere:
            raise deferral("replacing NCCL in a shared environment", busy_elsewhere)
        changes += [f"{nccl['project']}=={nccl['version']}"] if writer else []
        if writer and not context.check_mode:
            context.require_idle("replacing NCCL")
            Uv(context, uv, found["uid"]).install(python, changes[-1:], "--no-deps")
    if move:
        changes.append(f"the receipts in {move['source']}")
        if not context.check_mode:
            move_receipts(context.prefix, move["source"], context.home, move["components"])
    for path, text in registration.items():
        changes += as_user(found["uid"], partial(_register, Path(path), text, context.check_mode))
    return _result(changes)


def _result(changes: list[str]) -> ModuleResult:
    return {"changed": bool(changes), "diff": {"before": "", "after": "".join(f"{change}\n" for change in changes)}}


def _ensure_torch(context: Context, python: str, found: Python | None, uv: WheelLocation, torch: TorchPin) -> list[str]:
    requirements = [f"torch=={torch['version']}", *torch["packages"]]
    installed = found["torch"]["version"] if found and found["torch"] else None
    right_version = (installed or "").partition("+")[0] == torch["version"].partition("+")[0]
    if right_version and _why_no_torch(python) is None:
        return []
    if context.check_mode:
        return requirements
    home = Path(python).parents[1]
    installer = Uv(context, uv, None, torch["index_url"])
    trusted_folder(context.home)
    # Staging comes first: it frees the space that a killed run has left.
    with locked(trusted_folder(context.prefix), context.lock_timeout), staging(home.parent) as stage:
        require_disk(home.parent, TORCH_DISK_MB, "gpufabric_prefix")
        if os.path.lexists(home):
            # In place, since users may have added packages. uv changes nothing until it has every wheel.
            context.require_idle("replacing torch")
            if read_python(python) is None:  # read anew: another run may have made it while we waited
                _make_venv(installer, home, "--allow-existing")
            _fill(installer, python, requirements, *(["--reinstall"] if right_version else []))
        else:
            _make_venv(installer, stage / "venv")
            _fill(installer, str(stage / "venv/bin/python"), requirements)
            move_into_place(stage / "venv", home)
    return requirements


def _make_venv(installer: Uv, home: Path, *options: str) -> None:
    base = os.path.realpath(sys.executable)
    installer.run("making the environment", "venv", "--relocatable", "--python", base, *options, str(home))


def _fill(installer: Uv, python: str, requirements: list[str], *options: str) -> None:
    # Users cannot write bytecode here, and without it each `import torch` compiles for seconds.
    installer.install(python, requirements, "--compile-bytecode", *options)
    cause = _why_no_torch(python)
    if cause:
        remedy = "Set python_env_torch to another version."
        raise Problem("import_failed", "torch was installed, but does not load", cause, remedy)


def _why_no_torch(python: str) -> str | None:
    outcome = run([python, "-B", "-I", "-c", "import torch"], timeout=LONGEST_IMPORT)
    return outcome.last_line if outcome.rc else None


def _register(path: Path, text: str, check_mode: bool) -> list[str]:
    if read_text(path) == text:
        return []
    if not check_mode:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text)
    return [str(path)]
