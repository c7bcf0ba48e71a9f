"""The oldest versions that what we install accepts of the packages that were left out of its resolution."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Collection, Iterable, NamedTuple

from .._base.files import read_json
from .._base.versions import is_older
from .._facts.python_probe import normalize
from .._facts.requirements import requirements
from .installed import ask_for_packages
from .layout import FOLDER, ITEM_RECORD

FILE = ".gpufabric-floors.json"
_DESCRIBE = """
import importlib.metadata, json, os, platform, sys, sysconfig
first, names = json.loads(sys.argv[1])
found = [one for name in names for one in importlib.metadata.distributions(name=name, path=first + sys.path)]
named = [one for one in found if one.metadata and one.metadata.get("Name") and one.metadata.get("Version")]
rows = [[one.metadata["Name"], one.version, str(one.locate_file("")), one.requires or []] for one in named]
managed = sys.prefix == sys.base_prefix and os.path.exists(sysconfig.get_path("stdlib") + "/EXTERNALLY-MANAGED")
print("\\n" + json.dumps([platform.python_version(), managed, rows]))
"""
_BOUND = re.compile(r"(>=?|~=|==)v?(\d+(?:\.\d+)*)")
_UNVERSIONED = re.compile(r"0(\.0)*(\+|\.dev|$)|0\.1\.dev")  # what a build without git's tags calls itself
_OF_THE_GPU = re.compile(r"torch(vision|audio)?|(pytorch-)?triton(-rocm)?")


class Package(NamedTuple):
    version: str
    folder: str
    requires: list[str]


class Floor(NamedTuple):
    by: str
    by_version: str
    name: str
    specifier: str
    replaceable: bool  # an index has a newer one that fits the environment

    def unmet(self, version: str) -> bool:
        """Exact pins of torch and the like are the reason for leaving those out, so they do not count."""
        bounds = [bound for kind, bound in _BOUND.findall(self.specifier) if kind != "==" or self.replaceable]
        return not _UNVERSIONED.match(version) and any(is_older(version, bound) for bound in bounds)

    def describe(self, version: str) -> str:
        return f"{self.by} {self.by_version} needs {self.name}{self.specifier}, and the environment has {version}"


class Packages:
    """What a Python has, or will have with the folder `staged`. Make it as the environment's owner."""

    def __init__(self, python: str, staged: Path | None = None, names: Iterable[str | None] = (None,)) -> None:
        self._staged = staged
        request = json.dumps([[str(staged)] if staged else [], list(names)])
        self._python_version, self.externally_managed, rows = ask_for_packages(python, _DESCRIBE, request)
        self.found = {normalize(name): Package(*rest) for name, *rest in reversed(rows)}

    def floors(
        self, root: str, extras: Iterable[str], left_out: Collection[str], also: Iterable[str] = (), fixed: bool = False
    ) -> list[Floor]:
        """Of root and all that came with it. also has more requirements of root's; fixed, that none is replaceable."""
        floors: set[Floor] = set()
        unread = [(root, extra) for extra in ("", *extras)]
        read = set(unread)
        while unread:
            by, extra = unread.pop()
            package = self.found.get(by)
            if not package or (self._staged and Path(package.folder) != self._staged):
                continue
            lines = [*package.requires, *(also if by == root else ())]
            for name, its_extras, specifier in requirements(lines, self._python_version, extra):
                if name not in left_out:
                    new = {(name, its_extra) for its_extra in ("", *its_extras)} - read
                    read |= new
                    unread += new
                elif name in self.found and _BOUND.search(specifier):
                    replaceable = not (fixed or _OF_THE_GPU.fullmatch(name) or "+" in self.found[name].version)
                    floors.add(Floor(by, package.version, name, specifier, replaceable))
        return sorted(floors)

    def unmet(self, floors: Iterable[Floor]) -> dict[Floor, str]:
        """Each in words. One whose package has gone, or has changed, no longer counts."""
        versions = {name: package.version for name, package in self.found.items()}
        live = (floor for floor in floors if versions.get(floor.by) == floor.by_version and floor.name in versions)
        return {floor: floor.describe(versions[floor.name]) for floor in live if floor.unmet(versions[floor.name])}


def note_floors(site: Path, floors: list[Floor]) -> None:
    (site / FILE).write_text(json.dumps({"format": 1, "floors": floors}))


def too_old(python: str, site_packages: str) -> list[str]:
    """The noted floors that the environment does not meet now. Run it as the environment's owner."""
    home = Path(site_packages, FOLDER)
    notes = [read_json(file) or {} for file in home.glob(f"*/current/{FILE}")]
    for file in home.glob(f"*/{ITEM_RECORD}"):
        items = (read_json(file) or {}).get("items")
        notes += items.values() if isinstance(items, dict) else ()
    floors = [floor for note in notes for floor in _floors_in(note)]
    names = {name for floor in floors for name in (floor.by, floor.name)}
    return sorted(Packages(python, names=names).unmet(floors).values()) if floors else []


def _floors_in(note: object) -> list[Floor]:
    """The environment's owner can write anything there, and a damaged note only loses a warning."""
    rows = note.get("floors") if isinstance(note, dict) else None
    if not isinstance(rows, list):
        return []
    return [Floor(*row) for row in rows if isinstance(row, list) and list(map(type, row)) == [str, str, str, str, bool]]
