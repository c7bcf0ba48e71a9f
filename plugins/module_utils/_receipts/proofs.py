"""The node's last proofs, so that a run which changes nothing can say what is proven, and since when."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Mapping

from .._base.files import read_json, trusted_folder, write_atomically
from .._base.problem import Problem

FILE = "proofs.json"
FORMAT = 1


def read_proofs(prefix: str) -> dict[str, object]:
    """By test. The controller checks each, and takes a damaged one for none."""
    stored = read_json(Path(prefix, FILE)) or {}
    proofs = stored.get("proofs")
    return proofs if stored.get("format") == FORMAT and isinstance(proofs, dict) else {}


def keep_proofs(prefix: str, proofs: Mapping[str, object]) -> None:
    """A login without sudo cannot keep them. Its report stands all the same."""
    with contextlib.suppress(OSError, Problem):
        text = json.dumps({"format": FORMAT, "proofs": {**read_proofs(prefix), **proofs}})
        write_atomically(trusted_folder(prefix, FILE), text)
