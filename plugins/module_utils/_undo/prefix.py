"""gpufabric's own entries in the prefix. It may be /opt, so nothing goes that is not known by name or manifest."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from pathlib import Path

from .._base import homes
from .._base.files import try_lock
from .._base.release import MANIFEST
from .._receipts import applied, deferred, hardware, logbook, proofs
from .outcome import SCRATCH, Outcome

_ARTIFACT = re.compile(r"[a-z][a-z0-9_]*-[0-9a-f]{20}")  # also a bundle's item
_NOTES = (deferred.FILE, proofs.FILE, "loaded.json", applied.FILE)  # each environment has its own


def releases_in(home: Path) -> list[Path]:
    found = (manifest.parent for manifest in home.glob(f"[!.]*/{MANIFEST}"))
    return sorted(folder for folder in found if not folder.is_symlink())


def remove_releases(outcome: Outcome, home: Path) -> None:
    ours = releases_in(home)
    links = [home / name for name in ("current", "previous") if (home / name).is_symlink()]
    outcome.discard(*(link for link in links if not link.exists() or (link / MANIFEST).exists()))
    for release in ours:
        outcome.discard_tree(release)
    outcome.discard(*(home / name for name in SCRATCH))
    if ours or outcome.gone.intersection(str(home / name) for name in SCRATCH):
        outcome.tidy(home)


def build_products(prefix: str, build_dir: str, component: str) -> dict[str, list[Path]]:
    """By artifact name: its archive, record, log and build folder. Those of a build that runs are left out."""
    found = defaultdict(list)
    for folder in (Path(prefix, "artifacts"), Path(prefix, "logs"), Path(build_dir)):
        for path in sorted(folder.glob(f"{component}-*")):
            name = path.name.partition(".")[0]
            if _ARTIFACT.fullmatch(name):
                found[name].append(path)
    return {name: paths for name, paths in found.items() if not is_building(Path(build_dir, name))}


def is_building(folder: Path) -> bool:
    try:
        handle = os.open(folder / "lock", os.O_RDWR)
    except OSError:
        return False
    try:
        return not try_lock(handle)
    finally:
        os.close(handle)


def sweep_home(outcome: Outcome, home: Path) -> None:
    """Of a named environment that has no component left."""
    outcome.discard(*(home / name for name in (*_NOTES, *SCRATCH)))
    outcome.discard(*(link for link in home.glob("*/*") if link.name in ("current", "previous") and link.is_symlink()))
    outcome.tidy(*home.glob("*"), home, home.parent)


def sweep(outcome: Outcome, build_dir: str) -> None:
    """What belongs to no one component, once they are all gone."""
    prefix = Path(outcome.context.prefix)
    outcome.discard(*(path for folder in (".", "uv", "artifacts") for path in prefix.glob(f"{folder}/.scratch-*+*")))
    remove_releases(outcome, prefix / "uv")
    bundled = [path for path in prefix.glob("bundle/*") if _ARTIFACT.match(path.name) or path.name in SCRATCH]
    notes = (*_NOTES, hardware.FILE, logbook.FILE)
    for home in prefix.glob(f"{homes.FOLDER}/*"):
        sweep_home(outcome, home)
    outcome.discard(*bundled, *(prefix / name for name in (*notes, "artifacts/.lock", *SCRATCH)))
    folders = [prefix / name for name in ("artifacts", "logs", "bundle", "bin", "libexec", "receipts")]
    outcome.tidy(*folders, *([Path(build_dir)] if Path(build_dir) == prefix / "build" else []))
    if "gpufabric" in prefix.name:  # an empty /opt stays
        outcome.tidy(prefix)
