"""What a run is for. A play says so in the variable _gpufabric_run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

UNDOING = ("rollback", "uninstall")
VARIABLE = "_gpufabric_run"
# `site` may hold work back for a rollout, whose plays are each a `batch`. `role` is a role in the user's own playbook.
Operation = Literal["site", "batch", "role", "verify", "reboot", "fabric", "prove", "bundle", "rollback", "uninstall"]


@dataclass(frozen=True)
class Run:
    operation: Operation = "role"
    only: str | None = None  # the component whose role the user's playbook has called
    check_mode: bool = False

    @property
    def mode(self) -> str:
        """As the report names it."""
        if self.operation in ("rollback", "uninstall"):
            return f"{self.operation}_check" if self.check_mode else self.operation
        if self.operation in ("fabric", "prove"):
            return self.operation
        if self.operation in ("verify", "reboot"):
            return "verify"
        return "check" if self.check_mode else "apply"

    @property
    def plans_changes(self) -> bool:
        return self.mode in ("apply", "check")
