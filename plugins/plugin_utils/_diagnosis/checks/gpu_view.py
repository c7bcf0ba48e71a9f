"""What the GPU checks share: a node's health facts and its peer probe, empty where they could not be read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .base import Subject


def health(node: Subject, part: str) -> Any:
    return (node.facts.get("gpu_health") or {}).get(part)


def readings(node: Subject, key: str) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each GPU of the fact gpus that has this reading, with the reading."""
    gpus = {gpu["index"]: gpu for gpu in node.facts["gpus"]}
    return ((gpus[entry["index"]], entry[key]) for entry in health(node, "gpus") or [] if entry[key] is not None)


def label(gpu: dict[str, Any]) -> str:
    return f"GPU {gpu['index']} ({gpu['pci']})"


def probed(node: Subject, part: str) -> Any:
    return (node.probes.get("peers") or {}).get(part)
