"""The Python packages that gpufabric brought into an environment. Only these may ever be taken away again."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .._base.as_user import as_user
from .._base.files import read_json, trusted_folder, write_atomically
from .._facts.python_probe import normalize
from .._runtime.context import Context

FILE = "python.json"


def read_ledger(prefix: str) -> dict[str, Any]:
    """By site-packages: the `executable`, and under `added` each component's packages."""
    return dict((read_json(Path(prefix, FILE)) or {}).get("environments", {}))


def save_ledger(prefix: str, environments: dict[str, Any]) -> None:
    write_atomically(trusted_folder(prefix, FILE), json.dumps({"format": 1, "environments": environments}))


def distributions(site: Path) -> list[str]:
    found = (path for pattern in ("*.dist-info", "*.egg-info") for path in site.glob(pattern))
    return sorted({normalize(path.stem.partition("-")[0]) for path in found})


def note_before(context: Context, component: str, environment: dict[str, Any]) -> dict[str, Any]:
    """Only a note for the receipt that follows, so it counts as no change."""
    if not context.check_mode:
        ledger, site = read_ledger(context.prefix), environment["site_packages"]
        entry = ledger.setdefault(site, {"added": {}})
        before = {"component": component, "names": as_user(environment["uid"], lambda: distributions(Path(site)))}
        entry.update(executable=environment["executable"], before=before)
        save_ledger(context.prefix, ledger)
    return {"changed": False}


def note_after(prefix: str, component: str, environment: dict[str, Any]) -> None:
    """What a role that failed has left is never counted: the user may have added packages since."""
    ledger, site = read_ledger(prefix), environment["site_packages"]
    before = ledger.get(site, {}).pop("before", None)
    if before and before["component"] == component:
        new = set(as_user(environment["uid"], lambda: distributions(Path(site)))) - set(before["names"])
        ledger[site]["added"][component] = sorted(new.union(ledger[site]["added"].get(component, ())))
        save_ledger(prefix, ledger)
