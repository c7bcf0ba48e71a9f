"""Remove components, the last installed first. A receipt goes after its files, so the next run can finish the work."""

from __future__ import annotations

import contextlib
from functools import partial
from pathlib import Path
from typing import Any, Iterable

from ..._base.problem import Problem, explained_os_errors
from ..._components.aiter.jit import warmup_record
from ..._components.extras import remove as extras
from ..._kernel.driver_options import OUR_FILE
from ..._os_packages.added import FILE as PACKAGES_FILE
from ..._os_packages.added import added_packages
from ..._python import ledger
from ..._receipts.deferred import note_waiting
from ..._receipts.history import built_for, receipt_path, releases, stored_receipts
from ..._undo import environments
from ..._undo.os_packages import remove_packages
from ..._undo.outcome import Outcome
from ..._undo.prefix import build_products, is_building, remove_releases, sweep
from . import system

WHEELS = ("deepep", "pplx", "mscclpp", "aiter", "sglang_rocm")
_OF_THE_SYSTEM = {
    "rdma": system.remove_rdma,
    "gpudirect": system.remove_gpudirect,
    "gdrcopy": system.remove_gdrcopy,
    "gpu_clocks": system.remove_clocks,
    "job_env": system.remove_job_env,
    "ssh_mesh": system.remove_mesh,
}
_USE_VERBS = ("nvshmem", "deepep", "pplx", "mscclpp")


class Uninstall:
    def __init__(self, outcome: Outcome, request: dict[str, Any], sites: list[Path]) -> None:
        self._outcome, self._context, self._request, self._sites = outcome, outcome.context, request, sites
        self._prefix = outcome.context.prefix
        self._held = stored_receipts(self._prefix)
        self._own_sites = [site for site in sites if str(site) not in request["leave"]]

    def run(self, names: list[str]) -> None:
        outcome = self._outcome
        if not self._context.manage_system:
            for name in set(names) & set(_OF_THE_SYSTEM) & set(self._held):
                outcome.settle(name, "left_out", "gpufabric_manage_system is false", self._held[name]["version"])
            names = [name for name in names if name not in _OF_THE_SYSTEM]
        refusals = {name: problem for name in names if (problem := self._refusal(name, names))}
        for name, problem in refusals.items():
            outcome.set_back(name, problem, self._version(name), "refused")
        if refusals:
            return
        outcome.kept.update({f"gpufabric's files in {site}": why for site, why in self._request["leave"].items()})
        with contextlib.ExitStack() as stack:
            outcome.hold(stack, "nvshmem", "artifacts", "extras", "gdrcopy")
            # After a failure the rest stays, since what failed may need it.
            if all(self._attempt(name) for name in reversed(names)) and self._request["everything"] and not self._held:
                self._finish()
        if system.REBOOT_NOTE.exists() or OUR_FILE in outcome.gone:
            summary = "the driver keeps the IBGDA options until the next boot"
            finding = Problem("reboot_required", summary, f"{OUR_FILE} is removed", "Reboot the node.").finding
            outcome.findings.append(finding._replace(severity="warning").record())

    def _version(self, name: str) -> str | None:
        return self._held.get(name, {}).get("version")

    def _refusal(self, name: str, names: list[str]) -> Problem | None:
        users = [other for other in self._held if other not in names and name in self._needs(other)]
        if users and name in self._held:
            remedy = "Name those in gpufabric_components too."
            return Problem("still_needed", f"{name} is needed by {', '.join(users)}", "", remedy)
        if any(map(is_building, Path(self._request["build_dir"]).glob(f"{name}-*"))):
            return Problem("deferred", f"a build of {name} is running", "", "Run again when it has ended.")
        return None

    def _needs(self, name: str) -> set[str]:
        receipt = self._held[name]
        needs = {*receipt.get("needs", ()), *(["rdma"] if name in _USE_VERBS else [])}
        if name in (*WHEELS, "extras") and "needs" not in receipt:  # from before that key
            tie = built_for(self._prefix, name, receipt)
            needs |= {"python_env", *(["nvshmem"] if tie is None or tie["nvshmem_path"] else [])}
        # NVSHMEM is only copied from the environment.
        return needs - {"python_env"} if name == "nvshmem" and releases(receipt) else needs

    def _attempt(self, name: str) -> bool:
        outcome, before, version = self._outcome, self._outcome.count, self._version(name)
        try:
            with explained_os_errors():
                if not self._context.check_mode:
                    self._context.require_idle("uninstalling")
                self._remove(name)
                self._remove_products(name)
                outcome.discard(receipt_path(self._prefix, name))
        except Problem as problem:
            outcome.set_back(name, problem, version)
            return False
        self._held.pop(name, None)
        if not self._context.check_mode:
            note_waiting(self._prefix, [], [name], 0)
        if outcome.count > before:
            outcome.settle(name, "applied", "uninstall", version if self._context.check_mode else None)
        return True

    def _remove(self, name: str) -> None:
        outcome = self._outcome
        if name == "rdma":
            self._remove_packages(self._held.get(name, {}).get("evidence", {}).get("packages", ()), name)
        if name in _OF_THE_SYSTEM:
            _OF_THE_SYSTEM[name](outcome)
        elif name == "nvshmem":
            remove_releases(outcome, Path(self._prefix, name))
        elif name == "extras":
            extras.remove_extra_files(outcome)
            for site in self._own_sites:
                extras.remove_extra_packages(outcome, site)
        elif name == "python_env":
            for site in self._sites:
                outcome.as_owner(
                    site, partial(environments.unregister, site=site, node_name=self._request["node_name"])
                )
            if not any(Path(self._prefix, "venv") in Path(site).parents for site in self._request["leave"]):
                environments.remove_venv(outcome)
        else:
            for site in self._own_sites:
                outcome.as_owner(site, partial(environments.remove_wheel, site=site, component=name))
        if name == "aiter":
            outcome.discard(warmup_record(self._prefix))
            outcome.tidy(warmup_record(self._prefix).parent)

    def _remove_products(self, name: str) -> None:
        for paths in build_products(self._prefix, self._request["build_dir"], name).values():
            self._outcome.discard(*paths)

    def _remove_packages(self, packages: Iterable[str], component: str = "") -> None:
        if self._request["keep_packages"] or not self._context.manage_system:
            names = sorted(added_packages(self._prefix).intersection(packages))
            self._outcome.kept.update({f"the package {name}": "the settings keep it" for name in names})
            return
        others = (receipt for name, receipt in self._held.items() if name != component)
        in_use = [name for receipt in others for name in receipt["evidence"].get("packages", ())]
        for name in remove_packages(self._outcome, packages, in_use):
            self._outcome.kept.pop(f"the package {name}", None)

    def _finish(self) -> None:
        """The lists of what was added stay for as long as some of it does, so that a later run can remove that."""
        outcome, prefix = self._outcome, self._prefix
        try:
            with explained_os_errors():
                self._remove_packages(added_packages(prefix))
                if self._context.manage_system:
                    outcome.kept.pop(str(system.UDEV_MASK), None)
                    system.remove_rdma(outcome)
                if not added_packages(prefix) - outcome.gone:
                    outcome.discard(Path(prefix, PACKAGES_FILE))
                if str(Path(prefix, "venv")) not in outcome.kept:
                    outcome.discard(Path(prefix, ledger.FILE))
                for name in self._request.get("cached", ()):
                    self._remove_products(name)
                sweep(outcome, self._request["build_dir"])
        except Problem as problem:
            outcome.findings.append(problem.finding.record())
