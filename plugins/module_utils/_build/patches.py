"""Patches and edits to a source tree. One that does not apply is an error, never a no-op."""

from __future__ import annotations

from pathlib import Path

from .._base.problem import Problem
from .._base.process import run

# Whatever the node's git configuration says.
_AS_WRITTEN = ("-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "apply.whitespace=warn")


def apply_patch(tree: Path, name: str, text: str) -> None:
    # Inside somebody else's repository, git apply would skip every file and succeed.
    env = {"GIT_CEILING_DIRECTORIES": str(tree.parent), "HOME": str(tree.parent)}  # root's home may be unreadable
    outcome = run(["git", *_AS_WRITTEN, "apply", "-"], cwd=str(tree), stdin=text, env=env)
    if outcome.rc != 0:
        remedy = "Use a patch that was made for this version."
        raise Problem("patch_failed", f"the patch {name} does not apply", outcome.stderr.strip()[:1000], remedy)


def apply_edit(tree: Path, path: str, find: str, replace: str) -> None:
    file = (tree / path).resolve()
    if tree.resolve() not in file.parents or not file.is_file():
        remedy = "Give the edit's path from the top of the source, or choose a version that has this file."
        raise Problem("edit_failed", f"the source has no file {path} to edit", "", remedy)
    content = file.read_bytes()
    if find.encode() not in content:
        remedy = f"Set the edit's find to text that {path} has in this version, or choose the version it was made for."
        raise Problem("edit_failed", f"an edit of {path} matches nothing", find, remedy)
    file.write_bytes(content.replace(find.encode(), replace.encode()))
