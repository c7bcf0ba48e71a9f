"""How each kind of install is undone. A component that has more to do derives its own remover from one of these."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from .._base.as_user import as_user
from .._base.release import switch
from .._python.layout import FOLDER
from .._python.selection import select_for_this_node
from .._receipts import history
from .._receipts.evidence import why_broken
from .._receipts.records import Generation, Kind
from .._runtime.context import Context
from .environments import remove_wheel
from .files import remove_files
from .outcome import Outcome
from .prefix import remove_releases
from .removal import Removal


class Remover:
    """For `files` and `packages`: what the receipt's evidence names, as far as it is gpufabric's and unchanged."""

    recovers_by_itself = False  # a failed `activate` leaves the version that was in use

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def one_version(self) -> str:
        """As a message says it."""
        return f"a version of {self.name}"

    def needs(self, prefix: str, receipt: Generation) -> set[str]:
        """The components that may not be uninstalled while this one stays."""
        return set(history.needs(prefix, self.name, receipt))

    def remove(self, removal: Removal) -> None:
        """It may find nothing, or half of it: a run can be cut short at any point."""
        if receipt := removal.receipts.get(self.name):
            remove_files(removal.outcome, receipt["evidence"])
            if packages := receipt["evidence"].get("packages"):
                removal.remove_packages(packages, self.name)

    def named_prefixes(self) -> list[str]:
        """Those that its files outside the prefix name. They belong to the install that wrote them last."""
        return []

    def remove_last(self, removal: Removal) -> None:
        """What can go only once every component has, and their packages."""

    def report_pending(self, outcome: Outcome) -> None:
        """Add a finding for what this removal, or an earlier one, has left for the operator to do."""

    def fault(self, prefix: str, version: Generation) -> str | None:
        """Why a rollback could not return to this version."""
        if not history.releases(version):
            return "it has no folder of its own to return to"
        evidence = version["evidence"].copy()
        evidence["texts"], evidence["links"] = {}, {}  # these point at the version in use
        return why_broken(evidence)

    def links(self, context: Context) -> Path | None:
        """The folder of `current` and `previous`, if that is not the versions' own."""
        return None

    def activate(self, context: Context, version: Generation) -> None:
        """Put a version that the node has kept into use."""
        evidence = version["evidence"]

        def point_at_it() -> None:
            switch(history.releases(version)[0], self.links(context))
            for path, text in evidence.get("texts", {}).items():
                select_for_this_node(Path(path), text)

        as_user(evidence.get("uid"), point_at_it)


class WheelRemover(Remover):
    """Versioned folders in Python environments."""

    def remove(self, removal: Removal) -> None:
        for site in removal.own_sites(self.name):
            removal.outcome.as_owner(site, partial(self.remove_from, site), site / FOLDER / self.name)

    def remove_from(self, site: Path, outcome: Outcome) -> None:
        remove_wheel(outcome, site, self.name)


class PrefixRemover(Remover):
    """Versioned folders in PREFIX/NAME, which the environments share. Each has links of its own."""

    def links(self, context: Context) -> Path:
        return Path(context.home, self.name)

    def remove(self, removal: Removal) -> None:
        outcome, links = removal.outcome, self.links(removal.outcome.context)
        others = removal.elsewhere(self.name)
        if others or removal.home != removal.prefix:
            outcome.discard(*(link for link in (links / "current", links / "previous") if link.is_symlink()))
            outcome.tidy(links)
        if not others:
            remove_releases(outcome, Path(removal.prefix, self.name))


BY_KIND: dict[Kind, type[Remover]] = {
    "wheel": WheelRemover,
    "prefix": PrefixRemover,
    "packages": Remover,
    "files": Remover,
}
