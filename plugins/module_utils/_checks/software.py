"""Checks of what gpufabric has installed, or is waiting to install."""

from __future__ import annotations

from typing import Iterator

from .._base.finding import Finding
from .checklist import Checklist
from .subject import Subject

CHECKS: Checklist[None] = Checklist()
DAY = 86400


def damaged(component: str, why: str) -> Finding:
    return Finding("component_broken", "error", f"{component} is damaged", why, "Run site.yml to repair it.")


@CHECKS.check(
    "environment_package_too_old",
    "warning",
    "a package that gpufabric leaves as it is, such as torch, is older than one that it installed asks for",
    "Upgrade it to a build for this GPU platform, or choose an older version of the package that asks.",
)
def _environment_package_too_old(node: Subject) -> Iterator[str]:
    yield from node.observation.get("too_old", ())


@CHECKS.check(
    "deferred_too_long",
    "warning",
    "work has waited too long for the node to be idle",
    "Drain the node and run site.yml, or raise gpufabric_deferred_days.",
)
def _deferred_too_long(node: Subject) -> Iterator[str]:
    for component, since in node.observation.get("waiting", {}).items():
        days = (node.now - since) / DAY
        if node.criteria["states"].get(component) in ("pending", "deferred") and days > node.criteria["deferred_days"]:
            yield f"{component} has waited for {days:.0f} days"
