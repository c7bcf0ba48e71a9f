"""What the planner needs to know of AITER on a target."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypedDict, Union, final

from ..._base.as_user import as_user
from ..._base.files import read_json
from ..._base.finding import Failure
from ..._base.owner import Owner, controlling_user, other_owner
from ..._base.problem import Problem, explained_os_errors
from ..._base.sysroot import Sysroot
from ..._facts.toolkits import rocm_release
from .dockerfile import DockerfileContent, read_dockerfile
from .installed import InstalledAiter, find_aiter
from .jit import JitState, jit_folders, warmup_record

if TYPE_CHECKING:
    from ..._facts.records import Python


class Request(TypedDict):
    dockerfile: str | None
    scripts: list[str]  # the first that exists is the warm-up's
    folders: list[str]
    rocm_home: str | None


@final
class Dockerfile(DockerfileContent):
    path: str
    owner: Owner | None


@final
class UnreadableDockerfile(TypedDict):
    path: str
    owner: Owner | None
    error: str


class LastWarmup(TypedDict):
    key: str
    error: str | None


@final
class AiterState(TypedDict):
    installed: InstalledAiter | None
    jit: dict[str, JitState]
    dockerfile: Dockerfile | UnreadableDockerfile | None
    image_stage: str | None
    rocm: str
    on_pythonpath: str | None
    script: str | None
    script_owner: Owner | None
    warmup: LastWarmup | None


Observed = Union[AiterState, Failure, None]


def read_state(home: str, python: Python, request: Request) -> AiterState | Failure:
    try:
        with explained_os_errors():
            return _read(home, python, request)
    except Problem as problem:
        return Failure(finding=problem.finding.record())


def _read(home: str, python: Python, request: Request) -> AiterState:
    installed = find_aiter(python["executable"], python["uid"])
    folders = jit_folders(installed["folder"], request["folders"]) if installed else []
    rocm = request["rocm_home"] or os.environ.get("ROCM_PATH") or "/opt/rocm"
    search_path = filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(":"))
    script = next(filter(_is_file, request["scripts"]), None)
    return {
        "installed": installed,
        "jit": {str(folder.path): folder.describe() for folder in folders},
        "dockerfile": _dockerfile(request["dockerfile"]) if request["dockerfile"] else None,
        "image_stage": os.environ.get("GPU_ARCH"),
        "rocm": rocm_release(Sysroot(), rocm) or "",
        "on_pythonpath": next((f"{one}/aiter" for one in search_path if os.path.isdir(f"{one}/aiter/jit")), None),
        "script": script,
        "script_owner": other_owner(script) if script else None,
        "warmup": _last_warmup(home),
    }


def _last_warmup(home: str) -> LastWarmup | None:
    stored = read_json(warmup_record(home))
    if not stored:
        return None
    return {"key": str(stored.get("key")), "error": str(stored["error"]) if stored.get("error") else None}


def _is_file(path: str) -> bool:
    return as_user(controlling_user(path), lambda: os.path.isfile(path), 60)


def _dockerfile(path: str) -> Dockerfile | UnreadableDockerfile:
    owner = other_owner(path)

    def read() -> Dockerfile | UnreadableDockerfile:
        if not os.path.isfile(path):
            return UnreadableDockerfile(path=path, owner=owner, error="there is no such file")
        try:
            content = read_dockerfile(path)
        except (OSError, ValueError) as error:
            return UnreadableDockerfile(path=path, owner=owner, error=str(error))
        return Dockerfile(path=path, owner=owner, pins=content["pins"], edits=content["edits"])

    return as_user(controlling_user(path), read, 60)
