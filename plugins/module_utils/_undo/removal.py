"""An uninstall in one place, the host or its container, as a component's remover sees it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Collection, Iterable, Mapping

from .._base.files import why_untrusted
from .._os_packages.added import added_packages
from .._python.layout import FOLDER
from .._python.ledger import read_ledger
from .._receipts.environments import held_elsewhere
from .._receipts.evidence import why_broken
from .._receipts.history import generations_of, releases
from .._receipts.records import Generation, Receipt
from .._receipts.stored import stored_receipts
from .environments import sites_elsewhere
from .os_packages import remove_packages
from .outcome import Outcome


class Removal:
    def __init__(
        self,
        outcome: Outcome,
        sites: list[Path],
        leave: Iterable[str],
        node_name: str,
        keep_packages: bool,
        going: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        """going has the components of the node's other environments that a preview takes for gone."""
        self.outcome, self.prefix, self.home = outcome, outcome.context.prefix, outcome.context.home
        self.sites_elsewhere = sites_elsewhere(self.prefix, outcome.context.environment)
        self.environments = {  # the receipts of the others, by name
            environment: {name: one for name, one in held.items() if name not in (going or {}).get(environment, ())}
            for environment, held in held_elsewhere(self.prefix, outcome.context.environment).items()
        }
        self.receipts = stored_receipts(self.home)  # of the components that have not gone yet
        self.sites = sites  # the site-packages of every environment that gpufabric knows here
        self.sites_to_leave = [Path(site) for site in leave]  # other nodes still use them
        self._others: dict[str, dict[str, Receipt]] = {}  # the receipts of the node's other installs, by prefix
        self.node_name = node_name  # as shared environments have it
        self._keep_packages = keep_packages or not outcome.context.manage_system

    def respect(self, prefixes: Iterable[str]) -> None:
        """Leave what the installs under these prefixes use. A user may have named one, so it must be root's."""
        for prefix in sorted(set(prefixes)):
            plain = os.path.isabs(prefix) and os.path.isdir(prefix) and not why_untrusted(f"{prefix}/receipts")
            if plain and os.path.realpath(prefix) != os.path.realpath(self.prefix):
                self._others[prefix] = stored_receipts(prefix)

    def elsewhere(self, component: str) -> list[Generation]:
        """Its versions that the node's other environments have, or could go back to."""
        return generations_of(component, self.environments.values())

    def other_user(self, component: str, site: Path | None = None) -> str | None:
        """Another prefix under which the component is in place; with site, in that environment."""
        for prefix, receipts in self._others.items():
            if component in receipts:
                evidence = receipts[component]["evidence"]
                if (not site or _is_in(site, prefix, component, receipts[component])) and not why_broken(evidence):
                    return prefix
        return None

    def own_sites(self, component: str) -> list[Path]:
        """The environments that the component may be taken out of."""
        users = {site: self.other_user(component, site) for site in self.sites if site not in self.sites_to_leave}
        for site in filter(users.get, users):
            self.outcome.kept[str(site / FOLDER / component)] = f"the install under {users[site]} uses it"
        return [site for site, user in users.items() if not user]

    def remove_packages(self, packages: Iterable[str], component: str = "") -> None:
        """Those that gpufabric added, unless the settings or a component other than this one keep them."""
        if self._keep_packages:
            names = sorted(added_packages(self.prefix).intersection(packages))
            self.outcome.kept.update({f"the package {name}": "the settings keep it" for name in names})
            return
        others = [receipt for name, receipt in self.receipts.items() if name != component]
        others += (
            receipt
            for receipts in (*self._others.values(), *self.environments.values())
            for receipt in receipts.values()
        )
        in_use = [name for receipt in others for name in receipt["evidence"].get("packages", ())]
        for name in remove_packages(self.outcome, packages, in_use):
            self.outcome.kept.pop(f"the package {name}", None)


def _is_in(site: Path, prefix: str, component: str, receipt: Receipt) -> bool:
    entry = read_ledger(prefix).get(str(site))
    return any(site in release.parents for release in releases(receipt)) or bool(entry and component in entry["added"])
