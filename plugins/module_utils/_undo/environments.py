"""Take gpufabric's parts out of Python environments, as their owners, and leave what users have made."""

from __future__ import annotations

import hashlib
import re
import tarfile
from pathlib import Path
from typing import Any, Iterator

from .._base.as_user import as_user
from .._base.files import link_target, read_json, read_text, sha256_of
from .._base.owner import controlling_user
from .._base.release import MANIFEST
from .._build.store import local_store
from .._facts.python_env import network_identity
from .._python.layout import FOLDER, Layout, users_folder
from .._python.ledger import distributions, read_ledger
from .._receipts.history import artifact_of, generations, releases, stored_receipts
from .outcome import Outcome
from .prefix import remove_releases

_OF_ANY_VENV = re.compile(
    r"bin|lib|lib64|include|share|pyvenv\.cfg|CACHEDIR\.TAG|\.gitignore|\.lock|__pycache__|_virtualenv\.(py|pth)"
    rf"|(de)?activate.*|python[\d.]*|pydoc\.bat|{FOLDER}|gpufabric-\w+\.pth"
)


def known_sites(prefix: str, python: dict[str, Any] | None) -> list[Path]:
    """The target's site-packages, and those that the node's records name."""
    receipts = [one for receipt in stored_receipts(prefix).values() for one in generations(receipt)]
    paths = [path for one in receipts for path in (*releases(one), *map(Path, one["evidence"].get("texts", ())))]
    sites = {path.parents[2] for path in paths if path.parent.parent.name == FOLDER}
    return sorted(sites.union(map(Path, [*read_ledger(prefix), *([python["site_packages"]] if python else [])])))


def sharing(site: Path) -> tuple[str | None, list[str]]:
    """The identity of a site-packages on a network file system, and the nodes that are registered there."""

    def look() -> list[Any]:
        identity = network_identity(str(site.resolve()), read_text(Path("/proc/self/mountinfo")) or "")
        return [identity, sorted(path.name for path in users_folder(str(site)).glob("[!.]*"))]

    identity, users = as_user(controlling_user(str(site)), look, 60)
    return identity, users


def remove_wheel(outcome: Outcome, site: Path, component: str) -> None:
    """The .pth goes first, so that no job imports half a package."""
    layout = Layout(str(site), component, "current")
    home, command = layout.release.parent, site.parents[2] / "bin/sglang"
    outcome.discard(layout.pth, *([command] if link_target(command) == str(layout.release / "bin/sglang") else []))
    for checkout in sorted(home.glob("*-checkout")):
        if _as_unpacked(outcome.context.prefix, checkout):
            outcome.discard_tree(checkout)
        else:
            outcome.kept[str(checkout)] = "it may have your edits"
    remove_releases(outcome, home)
    outcome.tidy(home, home.parent)


def _as_unpacked(prefix: str, checkout: Path) -> bool:
    """Whether each file is the artifact's, or one that the build added."""
    manifest = read_json(checkout.with_name(checkout.name[: -len("-checkout")]) / MANIFEST) or {}
    ours = {(name, entry.get("sha256")) for name, entry in manifest.get("files", {}).items()}
    try:
        with tarfile.open(local_store(prefix).archive(artifact_of(checkout.name))) as archive:
            for member in archive:
                if member.isfile() and (content := archive.extractfile(member)):
                    ours.add((member.name.partition("checkout/")[2], hashlib.sha256(content.read()).hexdigest()))
    except (OSError, tarfile.TarError):
        return False
    files = (path for path in checkout.rglob("*") if path.is_file() and not path.is_symlink())
    return all((str(path.relative_to(checkout)), sha256_of(path)) in ours for path in files if path.suffix != ".pyc")


def unregister(outcome: Outcome, site: Path, node_name: str) -> None:
    folder = users_folder(str(site))
    outcome.discard(folder / node_name)
    outcome.tidy(folder, folder.parent)


def remove_venv(outcome: Outcome) -> None:
    """Whole or not at all: what users have added needs its torch."""
    prefix = outcome.context.prefix
    home, ledger = Path(prefix, "venv"), read_ledger(prefix)
    for site in sorted(home.glob("lib/python*/site-packages"))[:1]:
        added = ledger.get(str(site), {}).get("added", {})
        theirs = [*_users_additions(home, site, {name for names in added.values() for name in names})]
        theirs += [path for path in outcome.kept if path.startswith(f"{home}/")]
        if "python_env" not in added:
            outcome.kept[str(home)] = "it is not known to hold only what gpufabric put there"
        elif theirs:
            outcome.kept[str(home)] = f"it also holds {', '.join(theirs[:10])}"
        else:
            outcome.discard_tree(home)


def _users_additions(home: Path, site: Path, ours: set[str]) -> Iterator[str]:
    yield from (name for name in distributions(site) if name not in ours)
    lines = (line for record in site.glob("*.dist-info/RECORD") for line in (read_text(record) or "").splitlines())
    claimed = {re.split("[/,]", re.sub(r"^(\.\./)+(bin/)?", "", line))[0] for line in lines}
    for path in sorted([*home.iterdir(), *home.glob("bin/*"), *site.iterdir()]):
        if path.name not in claimed and not _OF_ANY_VENV.fullmatch(path.name):
            yield path.name
