"""Take gpufabric's parts out of Python environments, as their owners, and leave what users have made."""

from __future__ import annotations

import hashlib
import tarfile
from pathlib import Path
from typing import Iterable

from .._base.as_user import as_user
from .._base.files import read_json, read_text, sha256_of
from .._base.homes import DEFAULT, home_of
from .._base.mounts import network_identity
from .._base.owner import controlling_user
from .._base.release import MANIFEST
from .._build.store import local_store
from .._python.layout import FOLDER, PREFIX_NOTE, Layout, users_folder
from .._python.ledger import read_ledger
from .._python.selection import CHOICES
from .._receipts.environments import held_elsewhere
from .._receipts.history import generations, releases
from .._receipts.records import Generation
from .._receipts.released import artifact_of, python_of
from .._receipts.stored import stored_receipts
from .outcome import Outcome
from .prefix import remove_releases


def known_sites(prefix: str, target: str | None, environment: str | None = None) -> list[Path]:
    """The target's site-packages, and those that the environment's records name, unless another now has them."""
    held = stored_receipts(home_of(prefix, environment)).values()
    sites = _sites_of(one for receipt in held for one in generations(receipt))
    sites.update(map(Path, [*([] if environment else read_ledger(prefix)), *([target] if target else [])]))
    return sorted(sites - sites_elsewhere(prefix, environment))


def sites_elsewhere(prefix: str, environment: str | None) -> set[Path]:
    """Those of the node's other named environments."""
    others = {name: held for name, held in held_elsewhere(prefix, environment).items() if name != DEFAULT}
    pythons = {python_of(home_of(prefix, name)) for name in others}
    noted = (Path(site) for site, entry in read_ledger(prefix).items() if entry.get("executable", "") in pythons)
    return _sites_of(receipt for held in others.values() for receipt in held.values()).union(noted)


def _sites_of(versions: Iterable[Generation]) -> set[Path]:
    paths = [path for one in versions for path in (*releases(one), *map(Path, one["evidence"].get("texts", ())))]
    return {folder.parent for path in paths for folder in path.parents if folder.name == FOLDER}


def noted_prefixes(site: Path) -> list[str]:
    """Those under which the wheels in this environment were last installed."""

    def look() -> list[str]:
        return [read_text(note) or "" for note in site.glob(f"{FOLDER}/*/{PREFIX_NOTE}") if note.is_file()]

    return as_user(controlling_user(str(site)), look, 60)


def sharing(site: Path) -> tuple[str | None, list[str]]:
    """The identity of a site-packages on a network file system, and the nodes that are registered there."""

    def look() -> tuple[str | None, list[str]]:
        identity = network_identity(str(site.resolve()), read_text(Path("/proc/self/mountinfo")) or "")
        return identity, sorted(path.name for path in users_folder(str(site)).glob("[!.]*"))

    identity, users = as_user(controlling_user(str(site)), look, 60)
    return identity, users


def remove_wheel(outcome: Outcome, site: Path, component: str) -> None:
    """The .pth goes first, so that no job imports half a package."""
    layout = Layout(str(site), component, "current")
    home = layout.release.parent
    outcome.discard(layout.pth)
    for checkout in sorted(home.glob("*-checkout")):
        if _as_unpacked(outcome.context.prefix, checkout):
            outcome.discard_tree(checkout)
        else:
            outcome.kept[str(checkout)] = "it may have your edits"
    remove_releases(outcome, home)
    outcome.discard(home / PREFIX_NOTE, home / CHOICES)
    outcome.tidy(home, home.parent)


def _as_unpacked(prefix: str, checkout: Path) -> bool:
    """Whether each file is the artifact's, or one that the build added."""
    manifest = read_json(checkout.with_name(checkout.name[: -len("-checkout")]) / MANIFEST) or {}
    ours = {(name, entry.get("sha256")) for name, entry in manifest.get("files", {}).items()}
    try:
        with tarfile.open(local_store(prefix).archive(artifact_of(checkout.name) or "")) as archive:
            for member in archive:
                if member.isfile() and (content := archive.extractfile(member)):
                    ours.add((member.name.partition("checkout/")[2], hashlib.sha256(content.read()).hexdigest()))
    except (OSError, tarfile.TarError):
        return False
    files = (path for path in checkout.rglob("*") if path.is_file() and not path.is_symlink())
    return all((str(path.relative_to(checkout)), sha256_of(path)) in ours for path in files if path.suffix != ".pyc")
