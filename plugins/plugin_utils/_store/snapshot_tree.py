"""Write a node's snapshot as a tree. Its paths are the node's word, so none may lead out of the tree."""

from __future__ import annotations

import base64
import json
import os
from pathlib import Path

from ...module_utils._base.files import remove
from ...module_utils._operations.snapshot import Snapshot

MOST_ENTRIES = 200_000


def write_tree(snapshot: Snapshot, tree: Path) -> None:
    """Links come last, so that nothing is written through one. Raises ValueError or OSError."""
    folders, files, links = snapshot["folders"], snapshot["files"], snapshot["links"]
    if len(folders) + len(files) + len(links) > MOST_ENTRIES:
        raise ValueError(f"it has more than {MOST_ENTRIES} entries")
    stage = tree.with_name(f".{tree.name}.new")
    remove(stage)
    try:
        for folder in ("/", *folders, *map(os.path.dirname, (*files, *links))):
            _inside(stage, folder).mkdir(parents=True, exist_ok=True)
        (stage / "snapshot.json").write_text(json.dumps({"format": 1}))
        for name, content in files.items():
            _inside(stage, name).write_bytes(base64.b64decode(content))
        for name, target in links.items():
            link = _inside(stage, name)
            link.symlink_to(os.path.relpath(_inside(stage, target), link.parent))
        remove(tree)
        stage.rename(tree)
    finally:
        remove(stage)


def _inside(tree: Path, name: str) -> Path:
    if ".." in name.split("/"):
        raise ValueError(f"{name[:200]!r} leads out of the tree")
    return tree / name.lstrip("/")
