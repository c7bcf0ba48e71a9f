"""Install SGLang's wheel into a stage, with those of its dependencies that the environment does not satisfy."""

from __future__ import annotations

import re
from pathlib import Path

from ..._base.as_user import as_user
from ..._facts.python_probe import normalize
from ..._python.floors import Packages, note_floors
from ..._python.installed import ask_for_packages
from ..._python.layout import FOLDER
from ..._uv.client import Uv

# An index has these for CUDA, or not at all.
PROTECTED = (
    *("torch", "torchvision", "torchaudio", "triton", "triton-rocm", "pytorch-triton", "pytorch-triton-rocm"),
    *("aiter", "amd-aiter", "sgl-kernel", "sglang-kernel"),
)
_LIST_PACKAGES = f"""
import importlib.metadata, json, sys
folders = [folder for folder in sys.path if folder and "/{FOLDER}/" not in folder]
found = importlib.metadata.distributions(path=folders)
print("\\n" + json.dumps([[one.metadata.get("Name"), one.version, one.read_text("direct_url.json")] for one in found]))
"""


def install_with_dependencies(uv: Uv, python: str, uid: int | None, stage: Path, extras: list[str]) -> None:
    """The stage holds SGLang's wheel in `wheel`, and gets the result in `site`."""
    present = as_user(uid, lambda: _prepare(python, stage, extras))
    resolved = stage / "resolved.txt"
    files = ["--excludes", str(stage / "excludes.txt"), "--output-file", str(resolved), str(stage / "wanted.txt")]
    uv.run("resolving SGLang's dependencies", "pip", "compile", "--python", python, "--no-annotate", *files)
    as_user(uid, lambda: _keep_missing(resolved, present))
    target = ["--python", python, "--break-system-packages", "--target", str(stage / "site")]
    uv.run("installing SGLang", "pip", "install", *target, "--no-deps", "--requirement", str(resolved))
    as_user(uid, lambda: _note_floors(python, stage, extras))


def _note_floors(python: str, stage: Path, extras: list[str]) -> None:
    left_out = (stage / "excludes.txt").read_text().split()
    note_floors(stage / "site", Packages(python, stage / "site").floors("sglang", extras, left_out, fixed=True))


def _prepare(python: str, stage: Path, extras: list[str]) -> list[str]:
    excluded, versions = set(PROTECTED), {}
    for stated, version, origin in reversed(ask_for_packages(python, _LIST_PACKAGES)):
        name = normalize(stated or "")
        if name == "sglang" or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
            continue
        if "+" in (version or "") or (origin and "vcs_info" not in origin):
            excluded.add(name)  # built for this environment, so no index has its like
        elif re.fullmatch(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?", version or ""):
            versions[name] = version
    present = [f"{name}=={version}" for name, version in sorted(versions.items())]
    wheel = next((stage / "wheel").glob("*.whl"))
    (stage / "wanted.txt").write_text(f"sglang[{','.join(extras)}] @ {wheel.as_uri()}\n")
    (stage / "excludes.txt").write_text("\n".join(sorted(excluded)))
    (stage / "resolved.txt").write_text("\n".join(present))  # uv prefers the versions that its output file has
    return present


def _keep_missing(resolved: Path, present: list[str]) -> None:
    resolved.write_text("\n".join(line for line in resolved.read_text().splitlines() if line not in present))
