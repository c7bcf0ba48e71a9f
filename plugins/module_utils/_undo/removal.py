"""An uninstall in one place, the host or its container, as a component's remover sees it."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable

from .._os_packages.added import added_packages
from .._receipts.stored import stored_receipts
from .os_packages import remove_packages
from .outcome import Outcome


class Removal:
    def __init__(
        self, outcome: Outcome, sites: list[Path], leave: Iterable[str], node_name: str, keep_packages: bool
    ) -> None:
        self.outcome, self.prefix = outcome, outcome.context.prefix
        self.receipts = stored_receipts(self.prefix)  # of the components that have not gone yet
        self.sites = sites  # the site-packages of every environment that gpufabric knows here
        self.sites_to_leave = [Path(site) for site in leave]  # other nodes still use them
        self.own_sites = [site for site in sites if site not in self.sites_to_leave]
        self.node_name = node_name  # as shared environments have it
        self._keep_packages = keep_packages or not outcome.context.manage_system

    def remove_packages(self, packages: Iterable[str], component: str = "") -> None:
        """Those that gpufabric added, unless the settings or a component other than this one keep them."""
        if self._keep_packages:
            names = sorted(added_packages(self.prefix).intersection(packages))
            self.outcome.kept.update({f"the package {name}": "the settings keep it" for name in names})
            return
        others = (receipt for name, receipt in self.receipts.items() if name != component)
        in_use = [name for receipt in others for name in receipt["evidence"].get("packages", ())]
        for name in remove_packages(self.outcome, packages, in_use):
            self.outcome.kept.pop(f"the package {name}", None)
