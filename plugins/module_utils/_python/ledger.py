"""The Python packages that gpufabric brought into an environment. Only these may ever be taken away again."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from .._base.as_user import as_user
from .._base.files import read_json, trusted_folder, write_atomically
from .._facts.python_probe import normalize

if TYPE_CHECKING:
    from .._runtime.context import Context
    from .._runtime.records import ModuleResult
    from .records import Interpreter

FILE = "python.json"


class Before(TypedDict):
    """What an environment had when a component's role began."""

    component: str
    names: list[str]


class _Noted(TypedDict, total=False):
    executable: str
    before: Before


class LedgerEntry(_Noted):
    added: dict[str, list[str]]  # by component


def read_ledger(prefix: str) -> dict[str, LedgerEntry]:
    """By site-packages."""
    return dict((read_json(Path(prefix, FILE)) or {}).get("environments", {}))


def save_ledger(prefix: str, environments: dict[str, LedgerEntry]) -> None:
    write_atomically(trusted_folder(prefix, FILE), json.dumps({"format": 1, "environments": environments}))


def distributions(site: Path) -> list[str]:
    found = (path for pattern in ("*.dist-info", "*.egg-info") for path in site.glob(pattern))
    return sorted({normalize(path.stem.partition("-")[0]) for path in found})


def note_before(context: Context, component: str, environment: Interpreter) -> ModuleResult:
    """Only a note for the receipt that follows, so it counts as no change."""
    if not context.check_mode:
        ledger, site = read_ledger(context.prefix), environment["site_packages"]
        entry = ledger.setdefault(site, {"added": {}})
        names = as_user(environment["uid"], lambda: distributions(Path(site)))
        entry.update({"executable": environment["executable"], "before": {"component": component, "names": names}})
        save_ledger(context.prefix, ledger)
    return {"changed": False}


def note_after(prefix: str, component: str, environment: Interpreter) -> None:
    """What a role that failed has left is never counted: the user may have added packages since."""
    ledger, site = read_ledger(prefix), environment["site_packages"]
    before = ledger[site].pop("before", None) if site in ledger else None
    if before and before["component"] == component:
        new = set(as_user(environment["uid"], lambda: distributions(Path(site)))) - set(before["names"])
        ledger[site]["added"][component] = sorted(new.union(ledger[site]["added"].get(component, ())))
        save_ledger(prefix, ledger)
