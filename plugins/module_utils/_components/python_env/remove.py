"""Leave the environments that the node shares, and remove the one that gpufabric made if it holds nothing else."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Iterator

from ..._base import homes
from ..._base.files import read_text
from ..._python.layout import FOLDER, users_folder
from ..._python.ledger import FILE as LEDGER_FILE
from ..._python.ledger import distributions, read_ledger
from ..._python.selection import CHOICES
from ..._undo.outcome import Outcome
from ..._undo.removal import Removal
from ..._undo.remover import Remover

_OF_ANY_VENV = re.compile(
    r"bin|lib|lib64|include|share|pyvenv\.cfg|CACHEDIR\.TAG|\.gitignore|\.lock|__pycache__|_virtualenv\.(py|pth)"
    rf"|(de)?activate.*|python[\d.]*|pydoc\.bat|{FOLDER}|gpufabric-\w+\.pth"
)


class PythonEnvRemover(Remover):
    def remove(self, removal: Removal) -> None:
        for site in (site for site in removal.sites if not removal.other_user(self.name, site)):
            removal.outcome.as_owner(site, partial(_unregister, site=site, node_name=removal.node_name))
        venv = Path(removal.home, "venv")
        if any(venv in site.parents for site in removal.sites_elsewhere):
            removal.outcome.kept[str(venv)] = "another environment in gpufabric_environments uses it"
        elif not any(venv in site.parents for site in removal.sites_to_leave):
            _remove_venv(removal.outcome, venv)

    def remove_last(self, removal: Removal) -> None:
        """The ledger stays with the environment, so that a later run can remove that."""
        named = sorted(Path(removal.prefix, homes.FOLDER).glob("*/venv"))
        for venv in named:  # such as that of a name which has changed since
            if not any(venv in site.parents for site in removal.sites_to_leave):
                _remove_venv(removal.outcome, venv)
        if removal.outcome.gone.issuperset(map(str, (*Path(removal.prefix).glob("venv"), *named))):
            removal.outcome.discard(Path(removal.prefix, LEDGER_FILE))


def _unregister(outcome: Outcome, site: Path, node_name: str) -> None:
    folder = users_folder(str(site))
    outcome.discard(folder / node_name, *site.glob(f"{FOLDER}/*/{CHOICES}/{node_name}"))
    outcome.tidy(folder, folder.parent)


def _remove_venv(outcome: Outcome, home: Path) -> None:
    """Whole or not at all: what users have added needs its torch."""
    ledger = read_ledger(outcome.context.prefix)
    for site in sorted(home.glob("lib/python*/site-packages"))[:1]:
        added = ledger[str(site)]["added"] if str(site) in ledger else {}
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
