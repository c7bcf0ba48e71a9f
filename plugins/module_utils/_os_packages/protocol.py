"""What gpufabric asks of a distribution's package manager."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, NamedTuple, Protocol, Sequence

from .._base.problem import Problem


class PackageDatabase(Protocol):
    """The part that changes nothing and starts no program. It stands apart because every run loads it."""

    search_command: str  # names the package that has a file

    def installed_versions(self) -> dict[str, str]:
        """Of the packages that are ready for use."""

    def lost_files(self, packages: Iterable[str]) -> dict[str, str]:
        """For each installed package that has lost a file, the first such file."""

    def provider(self, need: str) -> str | None:
        """The package for a header as it is included, a library such as libnuma, or a program."""

    def toolkit_provider(self, need: str) -> str | None:
        """The same among NVIDIA's packages, without the toolkit's version that ends their names."""


class RemovalPlan(NamedTuple):
    going: list[str]
    staying: dict[str, str]  # with the reason
    edited: list[str]  # of those that go: their configuration was edited, and stays


class Gatherer(Protocol):
    def gather(self, names: list[str], content: Path, or_paths: Sequence[str]) -> None:
        """Fill content with these packages and all that they depend on, as a source to install from.

        It is left without packages if no source offers them and the node has all of or_paths.
        """


class PackageManager(Protocol):
    """It never touches a GPU driver, a toolkit or a vendor's RDMA stack, and disturbs no busy node."""

    def is_present(self) -> bool:
        """Whether the node has this package manager."""

    def finish_interrupted(self) -> bool:
        """Finish work of gpufabric's that was cut short, except in check mode. Returns whether there was any."""

    def try_install(self, names: Sequence[str]) -> Problem:
        """Install or reinstall. Returns what to raise if the database then lacks them.

        The database has the last word, since a package manager also fails over packages that are none of ours.
        """

    def install_command(self, names: Sequence[str]) -> str:
        """For the operator to type."""

    def plan_removal(self, ours: set[str], in_use: set[str]) -> RemovalPlan:
        """Which of ours nothing else on the node needs."""

    def remove(self, plan: RemovalPlan, gone: set[str]) -> None:
        """In check mode it only refuses what it would refuse. gone is what this run has removed before."""

    def gatherer(self, scratch: Path) -> Gatherer:
        """For a bundle's items. It keeps its lists of packages in scratch."""
