# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ...module_utils._base.finding import garbled
from ...plugin_utils._actions.base import Action
from ...plugin_utils._model.validation import GARBLED
from ...plugin_utils._operations.undo import read_reply, undo_request


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        turn, record = self._task.args.get("turn"), self.state.read("undo")
        if turn is None:
            self._preview()
        if turn is None or record.get("turn") != int(turn):
            return {}
        reply = record["reply"]
        if not self._task.check_mode or record["leave"]:
            reply = self.ask("undo", {**record["request"], "leave": record["leave"]})
            self.state.update("undo", reply=reply)
            self.state.update("applied", undo=True)
        diff = read_reply(record["request"], reply).diff
        return {"changed": bool(diff), "diff": diff}

    def _preview(self) -> None:
        observed = self.state.inspection
        if "finding" in observed:
            return
        try:
            request = undo_request(self.this_run.operation, self.variables["inventory_hostname"], observed)
        except GARBLED as error:
            self.state.inspection = {"finding": garbled(error).record()}
            return
        reply = self.ask("undo", {**request, "leave": {}, "preview": True})
        self.state.write("undo", {"request": request, "reply": reply})
