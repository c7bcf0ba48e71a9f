"""Remove a component's old versions from a node."""

from __future__ import annotations

from ...module_utils._operations.undo.records import PruneAnswer
from .._operations.undo import checked_answer
from .base import Action


def prune(action: Action, component: str) -> dict[str, object]:
    request = action.state.instructions["pruning"].get(component)
    if not request or action.this_run.check_mode:
        return {}
    answer = checked_answer(PruneAnswer, action.ask("prune", request))
    if "finding" in answer:  # old files that stay are no reason to fail the component
        return {"warnings": [f"old versions of {component} could not be pruned, and stay on the node"]}
    return {"changed": answer["changed"]}
