"""Observe where the Python-level components go: this machine, or the container that this runs in."""

from __future__ import annotations

import os
import platform
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Mapping, TypedDict

from ..._base.as_user import as_user
from ..._base.files import read_text, why_untrusted
from ..._base.owner import controlling_user, other_owner
from ..._base.problem import Problem
from ..._base.process import SYSTEM_PATH
from ..._base.release import MANIFEST, damage
from ..._base.trees import digest_of
from ..._components.observers import OBSERVERS
from ..._facts.collect import collect, collect_beside
from ..._facts.observer import Place
from ..._python.floors import too_old
from ..._python.layout import FOLDER, users_folder
from ..._receipts.receipts import read_receipts

if TYPE_CHECKING:
    from ..._facts.records import Facts, Python
    from ..._observation.records import LocalSource, TargetObservation


class TargetRequest(TypedDict, total=False):
    python: str | None
    cuda_home: str | None
    rocm_home: str | None
    sources: list[str]  # the paths of local sources
    components: dict[str, Mapping[str, object]]  # the arguments of each one's observer


def observe_target(
    prefix: str, timeout: int, request: TargetRequest, home: str | None = None, machine: Facts | None = None
) -> TargetObservation:
    """A named environment has a home of its own, and goes by the hardware in its machine's facts."""
    untrusted = why_untrusted(prefix) or (why_untrusted(home) if home else None)
    home = home or prefix
    own_python = None if untrusted else f"{home}/venv/bin/python"
    facts = (partial(collect_beside, machine) if machine else collect)(
        python=request.get("python") or own_python,
        cuda_home=request.get("cuda_home"),
        rocm_home=request.get("rocm_home"),
        timeout=timeout,
    )
    place = Place(prefix, facts, timeout, home)
    return {
        "facts": facts,
        "base_python": {"executable": os.path.realpath(sys.executable), "version": _base_version()},
        "cxx": _default_cxx(facts["python"]),
        "environment_users": _environment_users(facts["python"], timeout),
        "releases": _releases(facts["python"], timeout),
        "too_old": _too_old(facts["python"], timeout),
        "sources": {path: _source(path) for path in request.get("sources", [])},
        "toolkit_owner": other_owner(f"{facts['toolkit']['home']}/bin/") if facts["toolkit"] else None,
        "prefix_untrusted": untrusted,
        "receipts": {} if untrusted else read_receipts(home),
        "components": {name: OBSERVERS[name](place, **asked) for name, asked in request.get("components", {}).items()},
    }


def _base_version() -> str:
    """A Python that was built between two releases calls itself 3.12.3+."""
    return platform.python_version().rstrip("+")


def _default_cxx(python: Python | None) -> str | None:
    """Where a build will find it. Its real name ends in its version, so it need not be run."""
    own = [os.path.dirname(python["executable"])] if python else []
    found = shutil.which(os.environ.get("CXX", "c++"), path=":".join([*own, SYSTEM_PATH]))
    return found and os.path.realpath(found)


def _environment_users(python: Python | None, timeout: int) -> dict[str, str | None]:
    if not python or not python["shared"]:
        return {}
    folder = users_folder(python["site_packages"])
    return as_user(python["uid"], lambda: {path.name: read_text(path) for path in folder.glob("[!.]*")}, timeout)


def _releases(python: Python | None, timeout: int) -> dict[str, bool]:
    """What another node has staged needs no build."""
    if not python or not python["shared"]:
        return {}

    def look(home: Path = Path(python["site_packages"], FOLDER)) -> dict[str, bool]:
        folders = (manifest.parent for manifest in home.glob(f"*/[!.]*/{MANIFEST}"))
        return {str(folder): damage(folder) is None for folder in folders if not folder.is_symlink()}

    return as_user(python["uid"], look, max(timeout, 60))


def _too_old(python: Python | None, timeout: int) -> list[str]:
    """It only warns, so a note that cannot be read must not hide the node."""
    if not python:
        return []
    try:
        return as_user(python["uid"], lambda: too_old(python["executable"], python["site_packages"]), timeout)
    except (Problem, OSError):
        return []


def _source(path: str) -> LocalSource:
    owner = other_owner(path)
    try:
        digest, is_folder = as_user(controlling_user(path), lambda: (digest_of(Path(path)), os.path.isdir(path)))
    except OSError as error:
        return {"error": str(error), "owner": owner}
    except Problem as problem:
        return {"error": problem.finding.evidence or str(problem), "owner": owner}
    return {"digest": digest, "is_folder": is_folder, "owner": owner}
