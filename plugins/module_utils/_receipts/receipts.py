"""A receipt says which inputs a component was set up from, and what on the node shows that it still is."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

from .._base.as_user import as_user
from .._base.files import trusted_folder, write_atomically
from .._base.problem import Problem
from .._python.layout import PREFIX_NOTE
from .._python.ledger import note_after
from .evidence import described, why_broken
from .history import alone, installed_from, releases
from .records import Evidence, Generation, Provenance, Receipt
from .stored import all_receipts, receipt_path, stored_receipts

if TYPE_CHECKING:
    from .._observation.records import ReceiptState
    from .._python.records import Interpreter
    from .._runtime.context import Context

FORMAT = 1


def write_receipt(
    context: Context,
    component: str,
    digest: str,
    version: str,
    evidence: Evidence,
    commits: dict[str, str],
    ties: Provenance | None = None,
    ledger: Interpreter | None = None,
) -> dict[str, bool]:
    """ties is the module's option for the provenance. A receipt without it is not rewritten to get it."""
    stored = described(evidence, evidence.get("files", ()))
    new = Generation(format=FORMAT, digest=digest, version=version, evidence=stored, commits=commits)
    old = stored_receipts(context.home).get(component)
    changed = old is None or any(old.get(key) != value for key, value in new.items())
    if ledger and not context.check_mode:
        note_after(context.prefix, component, ledger)
    if changed and not context.check_mode:
        provenance: Provenance = ties or {}
        new = {**new, **provenance}
        save_receipt(context.home, component, new, **_history(component, old, new))
        for release in releases(new) if new.get("kind") == "wheel" else ():
            _note_prefix(context.prefix, release.with_name(PREFIX_NOTE), evidence.get("uid"))
    return {"changed": changed}


def _note_prefix(prefix: str, note: Path, uid: int | None) -> None:
    """So that an uninstall under another prefix leaves the wheel."""
    with contextlib.suppress(OSError, Problem):  # this node may only read a shared environment
        as_user(uid, lambda: write_atomically(note, prefix))


def save_receipt(home: str, component: str, version: Generation, **history: Generation) -> None:
    reason = why_broken(version["evidence"])
    if reason:
        remedy = "Run again. If it comes back, find what else changes that on the node."
        raise Problem("not_converged", f"{component} is not in place after its role ran", reason, remedy)
    trusted_folder(home, "receipts").mkdir(exist_ok=True)
    write_atomically(receipt_path(home, component), json.dumps({**version, **history}, indent=1, sort_keys=True))


def _history(component: str, old: Receipt | None, new: Generation) -> dict[str, Generation]:
    """In the same file, so that a version and the one before it change in one step."""
    if old is None or not installed_from(component, old):
        return {}
    if installed_from(component, old) != installed_from(component, new):
        return {"previous": alone(old)}
    kept = {"previous": old.get("previous"), "undone": old.get("undone")}
    return {key: version for key, version in kept.items() if version}


def read_receipts(home: str) -> dict[str, ReceiptState]:
    """Each component's digest and version, with the reason under `broken` if its evidence no longer holds."""
    return {name: _state(receipt_path(home, name), receipt) for name, receipt in all_receipts(home).items()}


def _state(path: Path, receipt: Receipt | None) -> ReceiptState:
    if receipt is None:
        return {"digest": None, "version": None, "commits": {}, "broken": f"{path} is damaged"}
    state: ReceiptState = {
        "digest": receipt["digest"],
        "version": receipt["version"],
        "commits": receipt["commits"],
        "broken": why_broken(receipt["evidence"]),
    }
    if "undone" in receipt:
        state["undone"] = {"digest": receipt["undone"]["digest"], "version": receipt["undone"]["version"]}
    if "previous" in receipt:
        state["previous"] = {"digest": receipt["previous"]["digest"], "version": receipt["previous"]["version"]}
    if "inputs" in receipt:
        state["inputs"] = receipt["inputs"]
    if torch := receipt.get("built_for", {}).get("torch"):
        state["torch"] = torch
    return state
