"""What became of a component in a rollback or an uninstall."""

from __future__ import annotations

from typing import Literal, TypedDict

State = Literal["current", "applied", "pending", "deferred", "left_out", "refused", "failed"]


class ComponentOutcome(TypedDict):
    state: State
    version: str | None  # that a rollback goes to
    installed: str | None
    reason: str
