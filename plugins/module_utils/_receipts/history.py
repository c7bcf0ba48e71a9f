"""What a receipt tells of the versions that a node keeps: the one in use, and its `previous` or `undone` one."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Mapping, NamedTuple

from . import released
from .records import BuiltFor, Generation, Receipt


class Linked(NamedTuple):
    """The version of another component that one was built for. None is no constraint."""

    version: str | None
    folder: str | None


def alone(receipt: Receipt) -> Generation:
    """Without its history."""
    copy = receipt.copy()
    copy.pop("previous", None)
    copy.pop("undone", None)
    return copy


def generations(receipt: Receipt) -> list[Generation]:
    return [one for one in (receipt, receipt.get("previous"), receipt.get("undone")) if one]


def generations_of(component: str, homes: Iterable[Mapping[str, Receipt]]) -> list[Generation]:
    """homes has the receipts of some environments."""
    return [one for held in homes if component in held for one in generations(held[component])]


def releases(receipt: Generation) -> list[Path]:
    return [Path(path) for path in receipt["evidence"].get("releases", ())]


def artifact(component: str, receipt: Generation) -> str | None:
    return receipt["artifact"] if "artifact" in receipt else released.artifact(component, receipt)


def installed_from(component: str, receipt: Generation) -> str | None:
    """What tells this version from another: its folder, or else its artifact. None where there are no versions."""
    return next(map(str, releases(receipt)), None) or artifact(component, receipt)


def torch_of(prefix: str, component: str, receipt: Generation) -> str | None:
    return (_built_for(prefix, component, receipt) or {}).get("torch")


def linked(prefix: str, component: str, receipt: Generation) -> dict[str, Linked | None]:
    """By component. None for one that it may link, at a version that is not known."""
    built_for = _built_for(prefix, component, receipt)
    if built_for is None:
        return dict.fromkeys(released.MAY_BE_LINKED)
    names = {key[: -len("_path")] if key.endswith("_path") else key for key, value in built_for.items() if value}
    return {name: Linked(built_for.get(name), built_for.get(f"{name}_path")) for name in sorted(names - {"torch"})}


def needs(prefix: str, component: str, receipt: Generation) -> list[str]:
    if "needs" in receipt:
        return receipt["needs"]
    return released.needs(component, list(linked(prefix, component, receipt)))


def _built_for(prefix: str, component: str, receipt: Generation) -> BuiltFor | None:
    return receipt["built_for"] if "built_for" in receipt else released.built_for(prefix, component, receipt)
