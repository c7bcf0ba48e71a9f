"""A node's records of the fabric test. Only the controller writes them, so they are not checked again."""

from __future__ import annotations

from ..._model.report import End
from ..._store.state import HostState, Stored
from .records import Admission, Assignment, NodeResult


class Notes(HostState):
    fabric_admission = Stored[Admission | None](lambda: None)
    fabric_left = Stored[NodeResult | None](lambda: None)
    fabric_round = Stored[dict[End, Assignment]](dict)

    def leave(self, why: NodeResult) -> None:
        """The first reason stands."""
        self.fabric_left = self.fabric_left or why
