# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import time
from typing import Any

from ...plugin_utils._actions.base import Action


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        orders = self.state.read("orders")
        if orders.get("probes") and "seen" in self.state.read("observed"):
            self.state.write("probed", self.ask("verify", {**orders["probes"], "waiting": self._waiting(orders)}))
        return {}

    def _waiting(self, orders: dict[str, Any]) -> dict[str, Any] | None:
        if self.mode != "apply":
            return None
        setbacks = {**orders["deferred"], **self.state.read("failures")}
        return {
            "prefix": orders["context"]["prefix"],
            "deferred": [name for name in orders["planned"] if setbacks.get(name, {}).get("id") == "deferred"],
            "settled": [name for name in orders["planned"] if name not in setbacks],
            "now": int(time.time()),
        }
