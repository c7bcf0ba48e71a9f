"""Remove components, the last installed first. A receipt goes after its files, so the next run can finish the work."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Mapping

from ..._base.finding import Finding
from ..._base.problem import Problem, explained_os_errors
from ..._build.compiler_cache import cache_folder
from ..._os_packages.added import FILE as PACKAGES_FILE
from ..._os_packages.added import added_packages, damaged_list
from ..._receipts.deferred import note_waiting
from ..._receipts.history import artifact
from ..._receipts.records import Receipt
from ..._receipts.stored import receipt_path
from ..._undo.environments import noted_prefixes
from ..._undo.files import remove_files_in_prefix
from ..._undo.outcome import Outcome
from ..._undo.prefix import build_products, is_building, sweep, sweep_home
from ..._undo.removal import Removal
from .records import UndoRequest
from .removers import remover_for


class Uninstall:
    def __init__(self, outcome: Outcome, request: UndoRequest, sites: list[Path]) -> None:
        self._outcome, self._context, self._request = outcome, outcome.context, request
        going = request.get("going") if outcome.context.check_mode else None
        self._removal = Removal(outcome, sites, request["leave"], request["node_name"], request["keep_packages"], going)
        self._prefix, self._held, self._traits = outcome.context.prefix, self._removal.receipts, request["traits"]
        self._removers = {
            name: remover_for(name, self._held.get(name), self._traits) for name in (*self._traits, *self._held)
        }
        named = [prefix for remover in self._removers.values() for prefix in remover.named_prefixes()]
        self._removal.respect([*named, *(prefix for site in sites for prefix in noted_prefixes(site))])

    def run(self) -> None:
        outcome, names = self._outcome, self._request["components"]
        if not self._context.manage_system:
            of_the_system = [name for name in names if self._traits[name]["changes_system"]]
            for name in set(of_the_system) & set(self._held):
                outcome.settle(name, "left_out", "gpufabric_manage_system is false", self._version(name))
            names = [name for name in names if name not in of_the_system]
        refusals = {name: problem for name in names if (problem := self._refusal(name, names))}
        for name, problem in refusals.items():
            outcome.fail(name, problem, self._version(name), "refused")
        if refusals:
            return
        outcome.kept.update({f"gpufabric's files in {site}": why for site, why in self._request["leave"].items()})
        with contextlib.ExitStack() as stack:
            outcome.hold(stack, *self._traits, "artifacts")
            # After a failure the rest stays, since what failed may need it.
            if all(self._attempt(name) for name in reversed(names)) and self._request["everything"]:
                self._finish(names)
        if damaged := damaged_list(self._prefix):
            summary = "the list of the OS packages that gpufabric added is damaged, so those packages stay"
            remedy = "Find them in /var/log/apt/history.log, remove those that you do not need, and delete that file."
            outcome.findings.append(Finding("package_list_damaged", "warning", summary, str(damaged), remedy).record())
        for remover in () if self._context.environment else self._removers.values():
            remover.report_pending(outcome)

    def _version(self, name: str) -> str | None:
        return self._held[name]["version"] if name in self._held else None

    def _refusal(self, name: str, names: list[str]) -> Problem | None:
        here = [other for other in self._held if other not in names and name in self._needs(other, self._held)]
        if name in self._held and (users := here or self._users_elsewhere(name)):
            together = f"To remove them together, set gpufabric_components={','.join([*names, *here])}."
            remedy = together if here else "Uninstall those first, or in the same run."
            return Problem("still_needed", f"{name} is needed by {', '.join(users)}", "", remedy)
        if any(map(is_building, Path(self._request["build_dir"]).glob(f"{name}-*"))):
            return Problem("deferred", f"a build of {name} is running", "", "Run again when it has ended.")
        return None

    def _users_elsewhere(self, name: str) -> list[str]:
        """Of something that the node has once, for all its environments."""
        others = {} if self._context.environment or self._traits[name]["in_container"] else self._removal.environments
        return [
            f"{one}/{user}"
            for one, held in others.items()
            for user in held
            if user == name or name in self._needs(user, held)
        ]

    def _needs(self, name: str, held: Mapping[str, Receipt]) -> set[str]:
        loads = self._traits[name]["loads"] if name in self._traits else []
        return remover_for(name, held[name], self._traits).needs(self._prefix, held[name]).union(loads)

    def _attempt(self, name: str) -> bool:
        outcome, before, version = self._outcome, self._outcome.count, self._version(name)
        try:
            with explained_os_errors():
                if not self._context.check_mode:
                    self._context.require_idle("uninstalling")
                self._remove(name)
                self._remove_products(name)
                outcome.discard(receipt_path(self._context.home, name))
        except Problem as problem:
            outcome.fail(name, problem, version)
            return False
        self._held.pop(name, None)
        if not self._context.check_mode:
            note_waiting(self._context.home, [], [name], 0)
        if outcome.count > before:
            outcome.settle(name, "applied", "uninstall", version if self._context.check_mode else None)
        return True

    def _remove(self, name: str) -> None:
        """The system has one of each, whatever the prefix."""
        user = self._removal.other_user(name) if self._traits[name]["changes_system"] else None
        if not user:
            self._removers[name].remove(self._removal)
        elif name in self._held:
            remove_files_in_prefix(self._outcome, self._held[name]["evidence"])
            what = f"what {name} has set up on the system, and its keys or notes in {self._prefix}"
            self._outcome.kept[what] = f"the install under {user} uses {name}"

    def _staying(self, removed: list[str]) -> list[str]:
        """A component that was never installed keeps nothing here. One whose install failed may."""
        prefix, build_dir = self._prefix, self._request["build_dir"]
        others = (name for name in self._removers if name not in (*removed, *self._request["cached"]))
        own = [
            name for name in others if receipt_path(prefix, name).exists() or build_products(prefix, build_dir, name)
        ]
        return [*own, *(f"the environment {name}" for name, held in self._removal.environments.items() if held)]

    def _remove_products(self, name: str) -> None:
        spared = {artifact(name, version) for version in self._removal.elsewhere(name)}
        for product, paths in build_products(self._prefix, self._request["build_dir"], name).items():
            self._outcome.discard(*(() if product in spared else paths))
        if not spared:
            self._outcome.discard(cache_folder(self._request["build_dir"], name))

    def _finish(self, removed: list[str]) -> None:
        """The list of what was added stays for as long as some of it does, so that a later run can remove that."""
        outcome, prefix = self._outcome, self._prefix
        if self._context.environment:
            if not self._held:
                sweep_home(outcome, Path(self._context.home))
            return
        if staying := ", ".join(self._staying(removed)):
            outcome.kept[f"{prefix}, with uv, and the OS packages for builds"] = f"this run does not remove {staying}"
            return
        try:
            with explained_os_errors():
                self._removal.remove_packages(added_packages(prefix))
                for remover in self._removers.values():
                    remover.remove_last(self._removal)
                if not added_packages(prefix) - outcome.gone and damaged_list(prefix) != Path(prefix, PACKAGES_FILE):
                    outcome.discard(Path(prefix, PACKAGES_FILE))
                for name in self._request["cached"]:
                    self._remove_products(name)
                sweep(outcome, self._request["build_dir"])
        except Problem as problem:
            outcome.findings.append(problem.finding.record())
