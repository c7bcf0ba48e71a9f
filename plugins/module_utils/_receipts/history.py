"""What a receipt tells of the versions that a node keeps: the one in use, and its `previous` or `undone` one."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .._base.files import read_json
from .._build.store import local_store

HISTORY = ("previous", "undone")
ARTIFACT = re.compile(r"[a-z_]+-[0-9a-f]{20}")
_MAY_LINK_NVSHMEM = ("deepep", "pplx")


def receipt_path(prefix: str, component: str) -> Path:
    return Path(prefix, "receipts", f"{component}.json")


def stored_receipts(prefix: str) -> dict[str, dict[str, Any]]:
    """Without the damaged ones."""
    found = {path.stem: read_json(path) or {} for path in sorted(Path(prefix, "receipts").glob("*.json"))}
    return {name: one for name, one in found.items() if isinstance(one.get("evidence"), dict) and "digest" in one}


def alone(receipt: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in receipt.items() if key not in HISTORY}


def generations(receipt: dict[str, Any]) -> list[dict[str, Any]]:
    return [receipt, *(receipt[key] for key in HISTORY if key in receipt)]


def releases(receipt: dict[str, Any]) -> list[Path]:
    return [Path(path) for path in receipt["evidence"].get("releases", ())]


def installed_from(component: str, receipt: dict[str, Any]) -> str | None:
    """What tells this version from another: its folder, or GDRCopy's artifact. None where there are no versions."""
    texts = receipt["evidence"].get("texts", {}).values() if component == "gdrcopy" else ()
    return next((str(name).strip() for name in (*releases(receipt), *texts)), None)


def artifact_of(folder: str) -> str:
    """A wheel's release is named after its artifact."""
    found = ARTIFACT.match(Path(folder).name)
    return found[0] if found else ""


def built_for(prefix: str, component: str, receipt: dict[str, Any]) -> dict[str, Any] | None:
    """The `torch`, `nvshmem` version and `nvshmem_path` that a version is tied to. None when that is not known."""
    if "built_for" in receipt:
        return dict(receipt["built_for"])
    # A receipt from before that key. The build's inputs may tell.
    record = local_store(prefix).record(artifact_of(installed_from(component, receipt) or "")) or {}
    platform = record.get("inputs", {}).get("platform") or {}
    if not platform and component in _MAY_LINK_NVSHMEM:
        return None
    return {"torch": (platform.get("python") or [None, None])[1], "nvshmem_path": platform.get("nvshmem")}
