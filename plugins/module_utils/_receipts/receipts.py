"""A receipt says which inputs a component was set up from, and what on the node shows that it still is."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Iterator

from .._base.as_user import as_user
from .._base.files import link_target, read_json, read_text, running_pid, trusted_folder, write_atomically
from .._base.problem import Problem
from .._base.release import damage, describe, difference
from .._kernel import gdrdrv_node, modules
from .._os_packages.database import PACKAGE_DB
from .._python.ledger import note_after
from .._runtime.context import Context
from .history import HISTORY, alone, installed_from, receipt_path, stored_receipts

FORMAT = 1
_USER_CHECK_TIMEOUT = 60


def write_receipt(
    context: Context,
    component: str,
    digest: str,
    version: str,
    evidence: Any,
    commits: dict[str, str],
    ties: dict[str, Any] | None = None,
    ledger: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """ties has what a rollback and an uninstall go by. A receipt without them is not rewritten to get them."""
    receipt = {
        "format": FORMAT,
        "digest": digest,
        "version": version,
        "evidence": described(evidence),
        "commits": commits,
    }
    old = stored_receipts(context.prefix).get(component)
    changed = old is None or any(old.get(key) != value for key, value in receipt.items())
    if ledger and not context.check_mode:
        note_after(context.prefix, component, ledger)
    if changed and not context.check_mode:
        save_receipt(context.prefix, component, {**receipt, **(ties or {}), **_history(component, old, receipt)})
    return {"changed": changed}


def described(evidence: dict[str, Any]) -> dict[str, Any]:
    """The role has just written its files, so their content now is the right one."""
    return {**evidence, "files": {name: _description(Path(name)) for name in evidence.get("files", ())}}


def save_receipt(prefix: str, component: str, receipt: dict[str, Any]) -> None:
    reason = why_broken(receipt["evidence"])
    if reason:
        raise Problem("not_converged", f"{component} is not in place after its role ran", reason, "Run again.")
    trusted_folder(prefix, "receipts").mkdir(exist_ok=True)
    write_atomically(receipt_path(prefix, component), json.dumps(receipt, indent=1, sort_keys=True))


def _history(component: str, old: dict[str, Any] | None, new: dict[str, Any]) -> dict[str, Any]:
    """In the same file, so that a version and the one before it change in one step."""
    if old is None or not installed_from(component, old):
        return {}
    if installed_from(component, old) == installed_from(component, new):
        return {key: old[key] for key in HISTORY if key in old}
    return {"previous": alone(old)}


def read_receipts(prefix: str) -> dict[str, dict[str, Any]]:
    """Each component's digest and version, with the reason under `broken` if its evidence no longer holds."""
    return {path.stem: _read_receipt(path) for path in sorted(Path(prefix, "receipts").glob("*.json"))}


def why_broken(evidence: dict[str, Any]) -> str | None:
    try:
        return as_user(evidence.get("uid"), lambda: next(_faults(evidence), None), _USER_CHECK_TIMEOUT)
    except Problem as problem:
        return f"{problem}: {problem.finding.evidence}"


def _description(path: Path) -> dict[str, Any] | None:
    # Without the time, which would change the receipt whenever the same content is written again.
    return {**describe(path), "mtime": None} if path.is_file() else None


def _read_receipt(path: Path) -> dict[str, Any]:
    receipt = read_json(path) or {}
    try:
        return {
            **{key: receipt[key] for key in ("digest", "version", "commits")},
            "broken": why_broken(receipt["evidence"]),
            **(
                {"undone": {key: receipt["undone"][key] for key in ("digest", "version")}}
                if "undone" in receipt
                else {}
            ),
        }
    except (KeyError, TypeError, AttributeError):
        return {"digest": None, "version": None, "commits": {}, "broken": f"{path} is damaged"}


def _faults(evidence: dict[str, Any]) -> Iterator[str]:
    packages = evidence.get("packages", [])
    installed = PACKAGE_DB.installed_versions() if packages else {}
    yield from (f"the package {name} is not installed" for name in packages if name not in installed)
    yield from (f"{path} of the package {name} is missing" for name, path in PACKAGE_DB.lost_files(packages).items())
    yield from filter(None, (damage(Path(release)) for release in evidence.get("releases", [])))
    yield from (f"{path} is missing" for path in evidence.get("paths", []) if not Path(path).exists())
    for path, text in evidence.get("texts", {}).items():
        if read_text(Path(path)) != text:
            yield f"{path} is missing or was changed"
    for name, described in evidence.get("files", {}).items():
        yield from filter(None, [difference(Path(name), described) if described else f"{name} is missing"])
    for pid_file, name in evidence.get("daemons", {}).items():
        if not running_pid(pid_file, name):
            yield f"the {name} of {pid_file} is not running"
    yield from _kernel_faults(evidence)
    for link, target in evidence.get("links", {}).items():
        if link_target(Path(link)) != target:
            yield f"{link} does not point at {target}"


def _kernel_faults(evidence: dict[str, Any]) -> Iterator[str]:
    yield from (
        f"the module {name} is not loaded" for name in evidence.get("modules", []) if not modules.is_loaded(name)
    )
    for name in evidence.get("dkms", []):
        if not modules.dkms_has_installed(name):
            yield f"DKMS has not installed {name} for kernel {os.uname().release}"
    if evidence.get("gdrdrv"):
        yield from filter(None, [gdrdrv_node.fault()])
