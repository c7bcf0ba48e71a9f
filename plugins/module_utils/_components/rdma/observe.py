"""What the planner needs to know of the RDMA user space."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypedDict

from ..._facts.observer import Place
from ..._probes.verbs import missing_parts

UDEV_MASK = Path("/etc/udev/rules.d/60-rdma-persistent-naming.rules")


class Observed(TypedDict):
    lacks: list[str]
    naming_rules: bool


def observe(place: Place) -> Observed:
    rules = (f"{folder}/udev/rules.d/{UDEV_MASK.name}" for folder in ("/etc", "/lib", "/usr/lib"))
    return {"lacks": missing_parts(), "naming_rules": any(map(os.path.lexists, rules))}
