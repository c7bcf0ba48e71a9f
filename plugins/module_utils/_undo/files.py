"""Remove the files and links that a receipt's evidence names, unless someone has changed them."""

from __future__ import annotations

import os
import re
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


def remove_files_in_prefix(outcome: Outcome, evidence: StoredEvidence) -> None:
    """For a component whose files outside it are another install's by now."""
    names = [*evidence.get("texts", ()), *evidence.get("files", ())]
    for name in (name for name in names if Path(outcome.context.prefix) in Path(name).parents):
        _remove_file(name, evidence, outcome)


def prefixes_in(path: Path, ending: str) -> list[str]:
    """What comes before ending in the paths that this file names."""
    return re.findall(rf"""(/[^\s'"]*){re.escape(ending)}""", read_text(path) or "")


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
