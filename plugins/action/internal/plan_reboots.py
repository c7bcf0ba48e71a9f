# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.base import FleetAction


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        if any(state.read("policy").get("allow_reboot") for state in self.hosts.values()):
            self.note_reboots(self.plan(self.resolver(), applying=False))
        return {}
