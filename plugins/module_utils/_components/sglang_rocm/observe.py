"""What the planner needs to know of an SGLang checkout. It is only read, and as its owner."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal, TypedDict, Union, final

from ..._base.as_user import as_user
from ..._base.owner import Owner, controlling_user, other_owner
from ..._base.problem import Problem
from ..._base.trees import digest_of
from ..._facts.observer import Place

KernelFolder = Literal["python/sglang/kernels/aot", "sgl-kernel"]
KERNEL_FOLDERS: tuple[KernelFolder, ...] = ("python/sglang/kernels/aot", "sgl-kernel")
KERNEL_FILES = ("setup_rocm.py", "pyproject_rocm.toml")
PROJECT_FILE = "python/pyproject_other.toml"


class Request(TypedDict):
    checkout: str


@final
class Checkout(TypedDict):
    kernel_folder: KernelFolder  # goes into a recipe, which another node may be given
    kernel_digest: str
    archs: list[str]
    digests: dict[str, str]
    extras: list[str]
    owner: Owner | None


@final
class Unusable(TypedDict):
    error: str


Observed = Union[Checkout, Unusable]


def observe(place: Place, checkout: str) -> Observed:
    """Runs where the target Python is."""
    try:
        owner = other_owner(*(f"{checkout}/{name}" for name in (PROJECT_FILE, *KERNEL_FOLDERS)))
        return as_user(controlling_user(checkout), lambda: _describe(Path(checkout), owner))
    except OSError as error:
        return {"error": str(error)}
    except Problem as problem:
        return {"error": problem.finding.evidence or str(problem)}


def offered_extras(project: str) -> list[str]:
    """By pattern, since Python has a TOML parser only from 3.11."""
    table = re.search(r"^[ \t]*\[project\.optional-dependencies\](.*?)(?=^[ \t]*\[|\Z)", project, re.M | re.S)
    return re.findall(r"""^[ \t]*["']?([\w.-]+)["']?[ \t]*=[ \t]*\[""", table[1], re.M) if table else []


def kernel_archs(setup: str) -> list[str]:
    """Those for which setup_rocm.py does not exit. Empty if it has no such list."""
    listed = re.search(r"(?:^supported_targets *=|\bamdgpu_target not in) *[\[({]([^\])}]*)", setup, re.M)
    return re.findall(r"\bgfx[0-9a-f]+\b", listed[1]) if listed else []


def _describe(checkout: Path, owner: Owner | None) -> Observed:
    if not checkout.is_dir():
        return {"error": "it is no folder"}
    if not (checkout / PROJECT_FILE).is_file():
        return {"error": f"it has no {PROJECT_FILE}"}
    found = [name for name in KERNEL_FOLDERS if all((checkout / name / file).is_file() for file in KERNEL_FILES)]
    if not found:
        return {"error": f"neither {' nor '.join(KERNEL_FOLDERS)} has {' and '.join(KERNEL_FILES)}"}
    return {
        "kernel_folder": found[0],
        "kernel_digest": digest_of(checkout / found[0]),
        "archs": kernel_archs((checkout / found[0] / KERNEL_FILES[0]).read_text(encoding="utf-8", errors="replace")),
        "digests": {name: digest_of(checkout / name) for name in ("python", "rust") if (checkout / name).is_dir()},
        "extras": offered_extras((checkout / PROJECT_FILE).read_text(encoding="utf-8", errors="replace")),
        "owner": owner,
    }
