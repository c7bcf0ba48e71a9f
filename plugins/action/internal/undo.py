# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ...module_utils._base.finding import Failure
from ...module_utils._base.homes import DEFAULT
from ...module_utils._operations.undo.records import UndoAnswer, UndoRequest
from ...module_utils._runtime.records import Diff
from ...plugin_utils._actions.base import Action
from ...plugin_utils._operations.undo import Progress, checked_answer, no_turn, progress_of, result_of, undo_request
from ...plugin_utils._store.state import HostState


class ActionModule(Action):
    def act(self) -> dict[str, object]:
        turn, states = self._task.args.get("turn"), self.state.with_environments()
        if turn is None:
            self._preview(states)
            return {}
        # The node comes last, since its environments need what it has.
        diff = [one for state in reversed(states.values()) for one in self._carry_out(state, int(turn))]
        return {"changed": bool(diff), "diff": diff}

    def _carry_out(self, state: HostState, turn: int) -> list[Diff]:
        progress = progress_of(state)
        if not progress or progress["turn"]["number"] != turn:
            return []
        if not self._task.check_mode or progress["turn"]["leave"]:
            progress["answer"] = self._undo({**progress["request"], "leave": progress["turn"]["leave"]})
            state.write("undo", progress)
            state.update("applied", undo=True)
        return result_of(progress).diff

    def _preview(self, states: dict[str, HostState]) -> None:
        operation, going = self.this_run.operation, dict[str, list[str]]()
        for name, state in reversed(states.items()):
            if "finding" not in (inspection := state.inspection) and operation in ("rollback", "uninstall"):
                request = undo_request(operation, state.key, inspection)
                request["stay"] = state.read("rollback").get("stay", [])
                request["going"] = dict(going) if name == DEFAULT else {}
                if name != DEFAULT:
                    going[name] = request["components"]
                answer = self._undo({**request, "preview": True})
                state.write("undo", Progress(request=request, answer=answer, turn=no_turn()))

    def _undo(self, request: UndoRequest) -> UndoAnswer | Failure:
        return checked_answer(UndoAnswer, self.ask("undo", request))
