"""The names of a bundle's items, and where a node finds those that were sent to it."""

from __future__ import annotations

from pathlib import Path

from .._base.files import json_digest
from .._base.problem import Problem
from .._base.secrets import MASK
from .records import UrlLocation, WheelLocation

GATHER_AGAIN = "Run playbooks/bundle.yml with these settings against a connected node of this kind."


def item_name(kind: str, identity: object) -> str:
    return f"{kind}-{json_digest(identity)[:20]}"


def without_token(address: str) -> str:
    """Behind the gap, the settings need not have the token."""
    return address.replace(f"{MASK}@", "").replace(f"?{MASK}", "")


def file_item(source: UrlLocation | WheelLocation) -> str:
    if source["type"] == "wheel":
        return item_name("file", [source["project"], source["version"], source["tags"]])
    return item_name("file", source.get("sha256") or without_token(source["url"]))


def git_item(commit: str) -> str:
    return item_name("git", commit)


def depot(prefix: str) -> Path:
    """Holds items while a run lasts."""
    return Path(prefix, "bundle")


def delivered(prefix: str, name: str, label: str) -> Path:
    content = depot(prefix) / name / "content"
    if not content.is_dir():
        raise lacking([f"{name}: {label}"])
    return content


def all_delivered(prefix: str, kind: str) -> list[Path]:
    return sorted(depot(prefix).glob(f"{kind}-*/content"))


def lacking(lines: list[str]) -> Problem:
    return Problem("bundle_item_missing", "the bundle lacks an item", "\n".join(lines), GATHER_AGAIN)
