# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ...module_utils._base.finding import Failure
from ...module_utils._operations.undo.records import UndoAnswer, UndoRequest
from ...plugin_utils._actions.base import Action
from ...plugin_utils._operations.undo import Progress, checked_answer, no_turn, progress_of, result_of, undo_request


class ActionModule(Action):
    def act(self) -> dict[str, object]:
        turn, progress = self._task.args.get("turn"), progress_of(self.state)
        if turn is None:
            self._preview()
        if turn is None or not progress or progress["turn"]["number"] != int(turn):
            return {}
        if not self._task.check_mode or progress["turn"]["leave"]:
            progress["answer"] = self._undo({**progress["request"], "leave": progress["turn"]["leave"]})
            self.state.write("undo", progress)
            self.state.update("applied", undo=True)
        diff = result_of(progress).diff
        return {"changed": bool(diff), "diff": diff}

    def _preview(self) -> None:
        inspection, operation = self.state.inspection, self.this_run.operation
        if "finding" not in inspection and operation in ("rollback", "uninstall"):
            request = undo_request(operation, self.variables["inventory_hostname"], inspection)
            request["stay"] = self.state.read("rollback").get("stay", [])
            answer = self._undo({**request, "preview": True})
            self.state.write("undo", Progress(request=request, answer=answer, turn=no_turn()))

    def _undo(self, request: UndoRequest) -> UndoAnswer | Failure:
        return checked_answer(UndoAnswer, self.ask("undo", request))
