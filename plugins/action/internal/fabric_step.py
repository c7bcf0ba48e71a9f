# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from ...plugin_utils._actions.base import Action
from ...plugin_utils._operations.fabric.participant import Participant


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        host = str(self.variables["inventory_hostname"])
        names = [str(self._connection.get_option("host")), host] if self._connection.has_option("host") else [host]
        Participant(host, names, partial(self.ask, "perftest"), self._task.check_mode).do(self._task.args["step"])
        return {}
