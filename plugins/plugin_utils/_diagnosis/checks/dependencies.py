"""Checks of the environment's own packages, against what gpufabric has installed there."""

from __future__ import annotations

from collections.abc import Iterator

from .base import Subject, check


@check(
    "environment_package_too_old",
    "warning",
    "a package that gpufabric leaves as it is, such as torch, is older than one that it installed asks for",
    "Upgrade it to a build for this GPU platform, or choose an older version of the package that asks.",
)
def _environment_package_too_old(node: Subject) -> Iterator[str]:
    yield from map(str, node.seen.get("too_old") or ())
