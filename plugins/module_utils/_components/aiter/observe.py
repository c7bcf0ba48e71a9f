"""What the planner needs to know of AITER on a target."""

from __future__ import annotations

import os
from typing import Any

from ..._base.as_user import as_user
from ..._base.files import read_json
from ..._base.owner import controlling_user, other_owner
from ..._base.problem import Problem, explained_os_errors
from ..._base.sysroot import Sysroot
from ..._facts.observer import Place
from ..._facts.toolkits import rocm_release
from .dockerfile import read_dockerfile
from .installed import find_aiter
from .jit import jit_folders
from .kernels import warmup_record

WARMUP_SCRIPTS = ("scripts/ci/amd/amd_ci_warmup_aiter.py", "scripts/ci/amd_ci_warmup_aiter.py")


def request(settings: dict[str, Any]) -> dict[str, Any] | None:
    """Runs on the controller: what to look at, or None to look at nothing."""
    checkout = settings.get("sglang_rocm_checkout")
    scripts = [f"{checkout}/{name}" for name in WARMUP_SCRIPTS if checkout]
    return {
        "dockerfile": settings["aiter_dockerfile"] or (checkout and f"{checkout}/docker/rocm.Dockerfile"),
        "scripts": [settings["aiter_warmup_script"]] if settings["aiter_warmup_script"] else scripts,
        "folders": settings["aiter_jit_dirs"],
        "rocm_home": settings["gpufabric_rocm_home"],
    }


def observe(place: Place, **request: Any) -> dict[str, Any]:
    """Runs where the target Python is. Without a ROCm torch there is nothing to see."""
    python = place.facts["python"]
    if not python or not (python["torch"] or {}).get("hip"):
        return {}
    try:
        with explained_os_errors():
            return _observe(place.prefix, python, request)
    except Problem as problem:
        return {"finding": problem.finding.record()}


def _observe(prefix: str, python: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    installed = find_aiter(python["executable"], python["uid"])
    folders = jit_folders(installed["folder"], request["folders"]) if installed else []
    rocm = request["rocm_home"] or os.environ.get("ROCM_PATH") or "/opt/rocm"
    search_path = filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(":"))
    script = next(filter(_is_file, request["scripts"]), None)
    return {
        "installed": installed,
        "jit": {str(folder.path): folder.describe() for folder in folders},
        "dockerfile": request["dockerfile"] and _dockerfile(request["dockerfile"]),
        "image_stage": os.environ.get("GPU_ARCH"),
        "rocm": rocm_release(Sysroot(), rocm) or "",
        "on_pythonpath": next((f"{one}/aiter" for one in search_path if os.path.isdir(f"{one}/aiter/jit")), None),
        "script": script,
        "script_owner": script and other_owner(script),
        "warmup": read_json(warmup_record(prefix)),
    }


def _is_file(path: str) -> bool:
    return as_user(controlling_user(path), lambda: os.path.isfile(path), 60)


def _dockerfile(path: str) -> dict[str, Any]:
    def read() -> dict[str, Any]:
        try:
            return read_dockerfile(path) if os.path.isfile(path) else {"error": "there is no such file"}
        except (OSError, ValueError) as error:
            return {"error": str(error)}

    return {"path": path, "owner": other_owner(path), **as_user(controlling_user(path), read, 60)}
