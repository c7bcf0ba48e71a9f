# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ...plugin_utils._model.plan import NodePlan
from ...plugin_utils._operations.undo import conclusion, progress_of
from .report import ActionModule as Report


class ActionModule(Report):
    def plan(self, *arguments: object, **options: object) -> dict[str, NodePlan]:
        return {name: conclusion(name, state.inspection, progress_of(state)) for name, state in self.states.items()}
