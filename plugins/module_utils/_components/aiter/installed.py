"""The AITER that an environment would import, and its commit. AITER is never imported: that compiles a kernel."""

from __future__ import annotations

import json
import os
import re
from typing import TypedDict

from ..._base.owner import controlling_user
from ..._base.problem import Problem
from ..._base.process import run

# Early releases had the distribution name aiter, which on PyPI is another project's.
_PROBE = """
import importlib.metadata, importlib.util, json, os
spec = importlib.util.find_spec("aiter")
folder = spec and spec.origin and os.path.dirname(spec.origin)
found = [one for name in ("amd-aiter", "aiter") for one in importlib.metadata.distributions(name=name)][:1]
print("\\n" + json.dumps(folder and {
    "folder": folder,
    "genuine": os.path.exists(folder + "/jit/core.py"),
    "distribution": found[0].metadata["Name"] if found else None,
    "version": found[0].version if found else None,
    "origin": found[0].read_text("direct_url.json") if found else None,
}))
"""


class InstalledAiter(TypedDict):
    folder: str
    genuine: bool  # not the other project of that name
    distribution: str | None
    version: str | None
    commit: str | None


def find_aiter(python: str, uid: int | None) -> InstalledAiter | None:
    outcome = run([python, "-B", "-I", "-c", _PROBE], uid=uid, timeout=60)
    if outcome.rc != 0:
        remedy = f"Run `{python} -m pip show amd-aiter` as the environment's owner, and reinstall what it fails on."
        raise Problem("aiter_unreadable", "the environment's AITER cannot be looked up", outcome.last_line, remedy)
    found = json.loads(outcome.stdout.splitlines()[-1])
    if found:
        origin = found.pop("origin") or ""
        found["commit"] = _checkout_commit(os.path.dirname(found["folder"])) or _recorded(origin, found["version"])
    return found


def _checkout_commit(checkout: str) -> str | None:
    """Edits do not count: SGLang's images patch the tree, and line endings make even a fresh clone dirty."""
    if not os.path.exists(f"{checkout}/.git"):
        return None
    outcome = run(["git", "rev-parse", "--verify", "HEAD"], cwd=checkout, uid=controlling_user(f"{checkout}/.git"))
    return outcome.stdout.strip() if outcome.rc == 0 else None


def _recorded(origin: str, version: str | None) -> str | None:
    """A version without a commit in it says nothing: many commits have the same one."""
    stated = re.search(r'"commit_id": *"([0-9a-f]{40})"', origin) or re.search(r"\+g([0-9a-f]{7,40})", version or "")
    return stated[1] if stated else None
