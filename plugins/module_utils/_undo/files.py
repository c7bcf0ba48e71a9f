"""Remove the files and links that a receipt's evidence names, unless someone has changed them."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from .._base.files import link_target, read_text
from .._base.release import difference
from .._receipts.records import StoredEvidence
from .outcome import Outcome


def remove_files(outcome: Outcome, evidence: StoredEvidence) -> None:
    """Links first, so that none is left to dangle. `paths` stay: nothing tells that they are gpufabric's."""
    prefix = Path(outcome.context.prefix)
    for name in dict.fromkeys([*evidence.get("links", ()), *evidence.get("texts", ()), *evidence.get("files", ())]):
        outcome.as_owner(Path(name).parent, partial(_remove_file, name, evidence))
        outcome.tidy(*(folder for folder in Path(name).parents if prefix in folder.parents))


def _remove_file(name: str, evidence: StoredEvidence, outcome: Outcome) -> None:
    path = Path(name)
    links, texts, files = evidence.get("links", {}), evidence.get("texts", {}), evidence.get("files", {})
    if not os.path.lexists(path):
        return
    if (
        (name in links and link_target(path) != links[name])
        or (name in texts and read_text(path) != texts[name])
        or (name in files and ((described := files[name]) is None or difference(path, described)))
    ):
        outcome.kept[name] = "it was changed"
    else:
        outcome.discard(path)
