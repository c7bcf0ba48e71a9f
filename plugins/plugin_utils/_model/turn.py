"""One step that all nodes of a play take together."""

from __future__ import annotations

from typing import Literal, TypedDict

VARIABLE = "_gpufabric_turn"
# Each has its tasks in roles/gpufabric/tasks/turns.
Stage = Literal["supply", "inputs", "prepare", "poll", "stage", "role", "finish", "clear"]


class Turn(TypedDict):
    stage: Stage
    component: str
    environment: str
    buildable: list[str]  # the components whose builds have all that they need once this turn's own work is done


class Turns(TypedDict):
    early: list[Turn]  # before the fleet is planned again
    late: list[Turn]
