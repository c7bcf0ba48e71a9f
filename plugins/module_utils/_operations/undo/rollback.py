"""Return components to their previous version, from what the node has kept."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Collection, Mapping

from ..._base.as_user import as_user
from ..._base.files import link_target
from ..._base.finding import Finding
from ..._base.problem import Problem, explained_os_errors
from ..._python.selection import selected_text
from ..._receipts.evidence import described
from ..._receipts.history import Linked, alone, installed_from, linked, releases, torch_of
from ..._receipts.receipts import save_receipt
from ..._receipts.records import Generation, Receipt
from ..._receipts.stored import stored_receipts
from ..._undo.outcome import Outcome
from ..._undo.remover import Remover
from .records import TargetPython, Traits
from .removers import remover_for

_OLD_SETTINGS = "Run site.yml with the old settings instead."


def roll_back(
    outcome: Outcome,
    names: list[str],
    traits: Mapping[str, Traits],
    python: TargetPython | None,
    stay: Collection[str] = (),
) -> None:
    """With any refusal nothing changes."""
    with contextlib.ExitStack() as stack:
        outcome.hold(stack, *(name for name in traits if traits[name]["install"] == "prefix"), "artifacts")
        _Rollback(outcome, traits, python).run(names, stay)


def candidates(home: str) -> list[str]:
    found = ((name, receipt, _earlier(receipt)) for name, receipt in stored_receipts(home).items())
    return [f"{name} from {now['version']} to {earlier['version']}" for name, now, earlier in found if earlier]


def _earlier(receipt: Receipt) -> Generation | None:
    previous = receipt.get("previous")
    # An upgrade that was cut short has switched, and not written its receipt. What it replaced is the receipt's own.
    if releases(receipt) and _superseded(receipt) and (not previous or _superseded(previous)):
        return alone(receipt)
    return previous


def _superseded(receipt: Generation) -> bool:
    evidence = receipt["evidence"]

    def points_elsewhere() -> bool:
        texts = (selected_text(Path(path)) not in (None, text) for path, text in evidence.get("texts", {}).items())
        links = (link_target(Path(path)) not in (None, to) for path, to in evidence.get("links", {}).items())
        return any(texts) or any(links)

    return bool(as_user(evidence.get("uid"), points_elsewhere))


class _Rollback:
    def __init__(self, outcome: Outcome, traits: Mapping[str, Traits], python: TargetPython | None) -> None:
        self._outcome, self._prefix, self._traits, self._python = outcome, outcome.context.prefix, traits, python
        self._held = stored_receipts(outcome.context.home)
        self._chosen: dict[str, Generation] = {}  # the versions to return to

    def run(self, names: list[str], stay: Collection[str]) -> None:
        outcome, held = self._outcome, self._held
        staying = [name for name in names if name in stay and name in held]
        for name in staying:
            label = held[name]["version"]
            outcome.settle(name, "current", "it has the version that other nodes go back to", label, label)
        self._chosen = {name: version for name in names if name not in staying and (version := self._choose(name))}
        for name in held:
            if problem := self._misfit(name, self._chosen.get(name, held[name])):
                outcome.fail(name, problem, held[name]["version"], "refused")
        if any(finding["severity"] == "error" for finding in outcome.findings):
            for name in set(self._chosen) - set(outcome.components):
                outcome.settle(name, "refused", "another refusal leaves the node as it is", held[name]["version"])
        elif self._chosen:
            self._switch_all()

    def _remover(self, name: str) -> Remover:
        return remover_for(name, self._held.get(name), self._traits)

    def _choose(self, name: str) -> Generation | None:
        outcome, receipt = self._outcome, self._held.get(name)
        if receipt is None:
            summary = f"{name} is not installed, so it is not rolled back"
            remedy = "Take it out of gpufabric_components, or leave this node out with --limit."
            outcome.findings.append(Finding("not_installed", "warning", summary, "", remedy).record())
            outcome.settle(name, "left_out", "not installed", None)
            return None
        earlier, version = _earlier(receipt), receipt["version"]
        if earlier is None and "undone" in receipt:
            reason = f"already rolled back from {receipt['undone']['version']}"
            outcome.settle(name, "current", reason, version, version)
        elif earlier is None:
            why = "only one version is known on this node" if installed_from(name, receipt) else "it keeps no versions"
            problem = Problem("no_previous_version", f"{name} has no previous version", why, _OLD_SETTINGS)
            outcome.fail(name, problem, version, "refused")
        elif fault := self._remover(name).fault(self._prefix, earlier):
            problem = Problem("previous_damaged", f"the previous version of {name} is not whole", fault, _OLD_SETTINGS)
            outcome.fail(name, problem, version, "refused")
        else:
            return earlier
        return None

    def _misfit(self, name: str, version: Generation) -> Problem | None:
        """Why this version would not have the libraries and the torch that it was built for."""
        for other, wanted in linked(self._prefix, name, version).items():
            if (name in self._chosen or other in self._chosen) and (difference := self._difference(other, wanted)):
                summary = f"{name} would be left on {self._remover(other).one_version} that it was not built for"
                evidence = f"the {other} of {name} {version['version']} {difference}"
                remedy = f"Set gpufabric_components={other},{name}, if their previous versions go together."
                return Problem("rollback_mismatch", summary, evidence, remedy)
        torch = torch_of(self._prefix, name, version) if name in self._chosen else None
        return self._other_torch(name, version, torch) if torch else None

    def _difference(self, other: str, wanted: Linked | None) -> str | None:
        held = self._held.get(other)
        then = self._chosen.get(other, held)
        if wanted is None:
            known = {one["version"] for one in (then, held, held and held.get("previous")) if one}
            return "is not known" if len(known) > 1 else None
        has = Linked(then["version"], installed_from(other, then)) if then else Linked(None, None)
        pairs = ((wanted.folder, has.folder), (wanted.version, has.version))
        return next((f"is {needed}, not {found}" for needed, found in pairs if needed not in (None, found)), None)

    def _other_torch(self, name: str, version: Generation, torch: str) -> Problem | None:
        python, release = self._python, releases(version)[0]
        if not python or Path(python["site_packages"]) not in release.parents:
            summary = f"{version['version']} is not in the target Python environment"
            return Problem("rollback_mismatch", summary, str(release), "Set gpufabric_python as it was for site.yml.")
        if python["torch"] == torch:
            return None
        summary = f"the previous version of {name} was built for another torch"
        evidence = f"it needs {torch}, and there is {python['torch'] or 'none'}"
        return Problem("rollback_mismatch", summary, evidence, _OLD_SETTINGS)

    def _switch_all(self) -> None:
        outcome, context, held = self._outcome, self._outcome.context, self._held
        try:
            if not context.check_mode:
                context.require_idle("rolling back")  # once, since they must go together
                with explained_os_errors():
                    self._activate_all()
        except Problem as problem:
            for name in self._chosen:
                outcome.fail(name, problem, held[name]["version"])
            return
        for name, earlier in self._chosen.items():
            before, after = held[name]["version"], earlier["version"]
            outcome.note(name, f"{installed_from(name, held[name])}\n", f"{installed_from(name, earlier)}\n")
            outcome.settle(name, "applied", f"back from {before}", before if context.check_mode else after, after)

    def _activate_all(self) -> None:
        """Receipts come last, so the next run finishes one that is cut short."""
        context = self._outcome.context
        with contextlib.ExitStack() as on_failure:
            for name, earlier in self._chosen.items():
                remover = self._remover(name)
                if not remover.recovers_by_itself:
                    on_failure.callback(remover.activate, context, self._held[name])
                remover.activate(context, earlier)
            on_failure.pop_all()
        for name, earlier in self._chosen.items():
            undone, evidence = alone(self._held[name]), earlier["evidence"]
            if earlier["digest"] == undone["digest"]:
                undone["digest"], undone["version"] = None, "an unfinished upgrade"
            evidence = described(evidence, evidence.get("files", ()))
            save_receipt(context.home, name, {**earlier, "evidence": evidence}, undone=undone)
