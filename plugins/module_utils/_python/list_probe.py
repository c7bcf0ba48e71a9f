"""Runs inside the target interpreter, as its owner: prints what is installed, and imports none of it."""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import sys
from typing import Any, TypedDict


class Installed(TypedDict):
    version: str
    folder: str
    origin: str | None
    requires: list[tuple[str, list[str]]]  # a name, and the extras that need it
    whole: bool


def _name(text: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", text.strip())[0]).lower()


def _describe(found: importlib.metadata.Distribution, version: str) -> Installed:
    folder = str(found.locate_file(""))
    recorded = {line.partition(",")[0] for line in (found.read_text("RECORD") or "").splitlines()}
    # Only the top of each package, since an environment may have 100,000 files on NFS.
    tops = {path for path in recorded if path.count("/") <= 1 and path.endswith((".py", ".so", ".pth"))}
    return {
        "version": version,
        "folder": folder,
        "origin": json.loads(found.read_text("direct_url.json") or "{}").get("url"),
        "requires": [(_name(line), re.findall(r"extra *== *['\"]([^'\"]+)", line)) for line in found.requires or ()],
        "whole": all(os.path.exists(os.path.join(folder, path)) for path in tops),
    }


def _installed() -> dict[str, Installed]:
    packages: dict[str, Installed] = {}
    for found in importlib.metadata.distributions():
        metadata: Any = found.metadata or {}
        name = _name(metadata.get("Name") or "")
        if name and name not in packages:
            packages[name] = _describe(found, metadata.get("Version"))
    return packages


if __name__ == "__main__":
    sys.stdout.write(f"\n{json.dumps(_installed())}\n")
