"""Build SGLang's wheel from a copy of the checkout, and make an unpacked one editable."""

from __future__ import annotations

import filecmp
from pathlib import Path

from ..._base.as_user import as_user, hand_over_tree
from ..._base.durable import scratch
from ..._base.files import remove, trusted_folder
from ..._fetch.sources import fetch_tree
from ..._python.records import Runnable
from ..._runtime.context import Context
from ..._uv.client import Uv
from .observe import PROJECT_FILE
from .records import SglangPackage


def build_wheel(context: Context, uv: Uv, package: SglangPackage, python: Runnable, output: Path) -> None:
    uid = python["uid"]
    with scratch(trusted_folder(context.prefix)) as work:
        copy = Path(work, "source")
        fetch_tree(context, {"type": "path", "path": package["checkout"], "is_folder": True}, copy)
        hand_over_tree(copy, uid)
        as_user(uid, lambda: _prepare(copy))
        # The copy of a worktree shares its index with the checkout, and git would refresh that.
        env = {**package["build_env"], "GIT_OPTIONAL_LOCKS": "0"}
        options = ["--wheel", "--python", python["executable"], "--out-dir", str(output)]
        uv.run("building SGLang's wheel", "build", *options, str(copy / "python"), env=env)


def _prepare(copy: Path) -> None:
    for leftover in [*copy.glob("python/**/*.pyc"), copy / "python/build", copy / "python/pyproject.toml"]:
        remove(leftover)
    (copy / "python/pyproject.toml").write_bytes((copy / PROJECT_FILE).read_bytes())


def link_to_checkout(site: Path, checkout: Path) -> None:
    """Link each file, not the folder: Python then neither reads nor writes bytecode in the checkout."""
    root = checkout / "python"
    for source in (root / "sglang").rglob("*"):
        name = source.relative_to(root)
        if not source.is_file() or source.suffix == ".pyc" or "__pycache__" in name.parts:
            continue
        link = site / name
        if link.exists() and not filecmp.cmp(source, link, shallow=False):
            continue  # the build made it, and the checkout's is left from an earlier one
        link.parent.mkdir(parents=True, exist_ok=True)
        remove(link)
        link.symlink_to(source)
