"""What a step does that its evidence does not tell. Only the plan's wording goes by this, and no digest does."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._base.finding import Finding


@dataclass
class Effects:
    note: str = ""  # where the reason for a first install would mislead
    caution: str = ""  # what applying it now would take away
    packages: dict[str, str] = field(default_factory=dict)  # of the OS, each with a path that makes it needless, or ""
    files: list[str] = field(default_factory=list)
    ports: list[int] = field(default_factory=list)  # on which its daemon listens
    actions: list[str] = field(default_factory=list)  # anything else, as it follows "would"
    brings: list[Finding] = field(default_factory=list)  # that the node has afterwards
    clears: list[str] = field(default_factory=list)  # the ids of findings that it then no longer has
