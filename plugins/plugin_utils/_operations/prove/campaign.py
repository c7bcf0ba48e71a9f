"""How far a run's tests have come."""

from __future__ import annotations

from typing import Any, TypedDict

from ..._model.report import FabricSection, Proof
from ..._store.state import State, Stored


class Progress(TypedDict):
    ahead: list[tuple[str, str | None]]  # the tests that have not begun: each one's label and environment
    label: str | None
    environment: str | None
    trials: list[dict[str, Any]]  # of that test: one for each kind of node
    proofs: list[Proof]
    fabric: FabricSection | None


class Campaign(State):
    progress = Stored[Progress](
        lambda: Progress(ahead=[], label=None, environment=None, trials=[], proofs=[], fabric=None)
    )
