"""Return components to their previous version, from what the node has kept."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from ..._base.as_user import as_user
from ..._base.files import link_target, read_text, write_atomically
from ..._base.problem import Problem, explained_os_errors
from ..._base.release import switch
from ..._build.store import local_store
from ..._components.gdrcopy.packages import ensure_gdrcopy
from ..._receipts.history import alone, built_for, installed_from, releases, stored_receipts
from ..._receipts.receipts import described, save_receipt, why_broken
from ..._undo.outcome import Outcome

_OLD_SETTINGS = "Run site.yml with the old settings instead."


def roll_back(outcome: Outcome, names: list[str], python: dict[str, Any] | None) -> None:
    """With any refusal nothing changes."""
    with contextlib.ExitStack() as stack:
        outcome.hold(stack, "nvshmem", "artifacts")
        held = stored_receipts(outcome.context.prefix)
        targets = {name: target for name in names if (target := _choose(outcome, name, held.get(name)))}
        for name, receipt in {**held, **targets}.items():
            if name in targets or "nvshmem" in targets:
                try:
                    _require_fit(outcome.context.prefix, name, receipt, held, targets, python)
                except Problem as problem:
                    outcome.set_back(name, problem, held[name]["version"], "refused")
        if any(finding["severity"] == "error" for finding in outcome.findings):
            for name in set(targets) - set(outcome.components):
                outcome.settle(name, "refused", "another refusal leaves the node as it is", held[name]["version"])
        elif targets:
            _switch_all(outcome, held, targets)


def candidates(prefix: str) -> list[str]:
    found = ((name, receipt, _target(receipt)) for name, receipt in stored_receipts(prefix).items())
    return [f"{name} from {receipt['version']} to {target['version']}" for name, receipt, target in found if target]


def _target(receipt: dict[str, Any]) -> dict[str, Any] | None:
    previous = receipt.get("previous")
    # An upgrade that was cut short has switched, and not written its receipt. What it replaced is the receipt's own.
    if releases(receipt) and _superseded(receipt) and (not previous or _superseded(previous)):
        return alone(receipt)
    return previous


def _superseded(receipt: dict[str, Any]) -> bool:
    evidence = receipt["evidence"]

    def points_elsewhere() -> bool:
        texts = (read_text(Path(path)) not in (None, text) for path, text in evidence.get("texts", {}).items())
        links = (link_target(Path(path)) not in (None, to) for path, to in evidence.get("links", {}).items())
        return any(texts) or any(links)

    return bool(as_user(evidence.get("uid"), points_elsewhere))


def _choose(outcome: Outcome, name: str, receipt: dict[str, Any] | None) -> dict[str, Any] | None:
    if receipt is None:
        finding = Problem("not_installed", f"{name} is not installed, so it is not rolled back").finding
        outcome.findings.append(finding._replace(severity="warning").record())
        outcome.settle(name, "left_out", "not installed", None)
        return None
    target, version = _target(receipt), receipt["version"]
    if target is None and "undone" in receipt:
        outcome.settle(name, "current", f"already rolled back from {receipt['undone']['version']}", version, version)
    elif target is None:
        why = "only one version is known on this node" if installed_from(name, receipt) else "it keeps no versions"
        problem = Problem("no_previous_version", f"{name} has no previous version", why, _OLD_SETTINGS)
        outcome.set_back(name, problem, version, "refused")
    elif fault := _fault(outcome.context.prefix, name, target):
        problem = Problem("previous_damaged", f"the previous version of {name} is not whole", fault, _OLD_SETTINGS)
        outcome.set_back(name, problem, version, "refused")
    else:
        return target
    return None


def _fault(prefix: str, name: str, target: dict[str, Any]) -> str | None:
    if name == "gdrcopy":
        artifact = installed_from(name, target) or ""
        return None if local_store(prefix).verified(artifact) else f"the artifact {artifact} is missing or damaged"
    return why_broken({kind: value for kind, value in target["evidence"].items() if kind not in ("texts", "links")})


def _require_fit(
    prefix: str,
    name: str,
    receipt: dict[str, Any],
    held: dict[str, Any],
    targets: dict[str, Any],
    python: dict[str, Any] | None,
) -> None:
    """That this version will have the NVSHMEM and the torch that it was built for."""
    wanted, nvshmem = built_for(prefix, name, receipt), targets.get("nvshmem") or held.get("nvshmem")
    if wanted is None:
        known = filter(None, (nvshmem, held.get("nvshmem"), held.get("nvshmem", {}).get("previous")))
        misfit = "is not known" if len({one["version"] for one in known}) > 1 else None
    else:
        has = {
            "nvshmem_path": nvshmem and installed_from("nvshmem", nvshmem),
            "nvshmem": nvshmem and nvshmem["version"],
        }
        misfit = next(
            (f"is {wanted[key]}, not {has[key]}" for key in has if wanted.get(key) not in (None, has[key])), None
        )
    if misfit:
        summary = f"{name} would be left on an NVSHMEM that it was not built for"
        remedy = f"Name both nvshmem and {name} in gpufabric_components, if their previous versions go together."
        raise Problem("rollback_mismatch", summary, f"the NVSHMEM of {name} {receipt['version']} {misfit}", remedy)
    torch = (wanted or {}).get("torch")
    if name in targets and torch and (found := _torch_beside(releases(receipt)[0], receipt, python)) != torch:
        summary = f"the previous version of {name} was built for another torch"
        raise Problem("rollback_mismatch", summary, f"it needs {torch}, and there is {found or 'none'}", _OLD_SETTINGS)


def _torch_beside(release: Path, receipt: dict[str, Any], python: dict[str, Any] | None) -> str | None:
    if not python or Path(python["site_packages"]) not in release.parents:
        summary = f"{receipt['version']} is not in the target Python environment"
        raise Problem("rollback_mismatch", summary, str(release), "Set gpufabric_python as it was for site.yml.")
    return python["torch"] and str(python["torch"])


def _switch_all(outcome: Outcome, held: dict[str, Any], targets: dict[str, Any]) -> None:
    context = outcome.context
    try:
        if not context.check_mode:
            context.require_idle("rolling back")  # once, since they must go together
            with explained_os_errors():
                _activate_all(outcome, held, targets)
    except Problem as problem:
        for name in targets:
            outcome.set_back(name, problem, held[name]["version"])
        return
    for name, target in targets.items():
        before, after = held[name]["version"], target["version"]
        outcome.note(name, f"{installed_from(name, held[name])}\n", f"{installed_from(name, target)}\n")
        outcome.settle(name, "applied", f"back from {before}", before if context.check_mode else after, after)


def _activate_all(outcome: Outcome, held: dict[str, Any], targets: dict[str, Any]) -> None:
    """Receipts come last, so the next run finishes one that is cut short."""
    with contextlib.ExitStack() as on_failure:
        for name, target in targets.items():
            if name != "gdrcopy":  # its install goes back by itself
                on_failure.callback(_activate, outcome, name, held[name])
            _activate(outcome, name, target)
        on_failure.pop_all()
    for name, target in targets.items():
        receipt = {**target, "evidence": described(target["evidence"]), "undone": alone(held[name])}
        if target["digest"] == held[name]["digest"]:
            receipt["undone"].update(digest=None, version="an unfinished upgrade")
        save_receipt(outcome.context.prefix, name, receipt)


def _activate(outcome: Outcome, name: str, receipt: dict[str, Any]) -> None:
    evidence = receipt["evidence"]
    if name == "gdrcopy":
        ensure_gdrcopy(outcome.context, installed_from(name, receipt) or "", evidence["packages"], reinstall=False)
        return

    def point_at_it() -> None:
        switch(releases(receipt)[0])
        for path, text in evidence.get("texts", {}).items():
            write_atomically(Path(path), text)

    as_user(evidence.get("uid"), point_at_it)
