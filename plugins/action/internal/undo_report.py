# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ...plugin_utils._actions.base import NOT_OBSERVED
from ...plugin_utils._operations.undo import conclusion
from ...plugin_utils._planning.planner import NodePlan
from .report import ActionModule as Report


class ActionModule(Report):
    @property
    def mode(self) -> str:
        return f"{self.variables['_gpufabric_undo']}{'_check' if self._task.check_mode else ''}"

    def plan(self, *arguments: Any, **options: Any) -> dict[str, NodePlan]:
        return {
            name: conclusion(name, state.read("observed") or NOT_OBSERVED, state.read("undo"))
            for name, state in self.hosts.items()
        }
