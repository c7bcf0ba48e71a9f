# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.proving import ProvingAction
from ...plugin_utils._model.proof import RDMA
from ...plugin_utils._operations.prove.ranks.members import wanted_tests


class ActionModule(ProvingAction):
    def act(self) -> Mapping[str, object]:
        step, inspection = self._task.args["step"], self.state.inspection
        if step != "survey":
            self.participant.do(step)
        elif "finding" in inspection:
            pass  # the report has it
        elif self.this_run.operation == "prove":
            self.participant.survey(inspection, names := wanted_tests(inspection), named=names)
        else:
            self.participant.survey(inspection, [RDMA])
        return {}
