# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ...plugin_utils._model.plan import NodePlan
from ...plugin_utils._operations.undo import conclusion
from .report import ActionModule as Report


class ActionModule(Report):
    def plan(self, *arguments: Any, **options: Any) -> dict[str, NodePlan]:
        return {name: conclusion(name, state.inspection, state.read("undo")) for name, state in self.hosts.items()}
