# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.proving import ProvingAction
from ...plugin_utils._model.proof import RDMA
from ...plugin_utils._operations.prove.ranks.members import wanted_tests
from ...plugin_utils._operations.prove.tests import own_tests


class ActionModule(ProvingAction):
    def act(self) -> Mapping[str, object]:
        step = self._task.args["step"]
        for state in self.state.with_environments().values():
            if step != "survey":
                self.participant(state).do(step)
            elif "finding" in (inspection := state.inspection):
                pass  # the report has it
            elif self.this_run.operation == "prove":
                names = own_tests(wanted_tests(inspection), inspection["settings"])
                self.participant(state).survey(inspection, names, named=names)
            elif state is self.state:
                self.participant(state).survey(inspection, [RDMA])
        return {}
