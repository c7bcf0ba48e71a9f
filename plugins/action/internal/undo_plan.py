# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ...plugin_utils._actions.base import FleetAction
from ...plugin_utils._model.plan import NodePlan
from ...plugin_utils._operations.undo import read_reply, schedule
from ...plugin_utils._report.verdict import UNFINISHED


class ActionModule(FleetAction):
    def act(self) -> dict[str, Any]:
        states = self.hosts
        records = {name: record for name, state in states.items() if (record := state.read("undo"))}
        previews = {name: read_reply(record["request"], record["reply"]) for name, record in records.items()}
        for name, order in schedule({name: record["request"] for name, record in records.items()}, previews).items():
            states[name].write("undo", {**records[name], **order})
        self.report({name: NodePlan(findings=[UNFINISHED]) for name in states}, "early")
        return {}
