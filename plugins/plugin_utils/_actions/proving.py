"""What the actions that send real traffic share."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from .._model.history import Inspection
from .._model.instructions import Instructions
from .._operations.prove.alone import prove_alone
from .._operations.prove.participant import Participant
from .._planning.final_probe import imports
from .._report.build import timestamp
from .._store.state import FleetState, HostState
from .base import Action


class ProvingAction(Action):
    def participant(self, state: HostState) -> Participant:
        return Participant(state.key, self.host_names(), partial(self.ask, "prove_batch"), self._task.check_mode)

    def imports(self, instructions: Instructions, inspection: Inspection) -> Mapping[str, object] | None:
        to_be_replaced = instructions["steps"] if self._task.check_mode else ()
        return imports(inspection, to_be_replaced, bool(self._task.check_mode))

    def prove_if_changed(self) -> None:
        if self.this_run.mode == "apply" and not self.this_run.only and not self.state.failures:
            rebooted = self.state.key in FleetState().read("reboots").get("hosts", ())
            for state in self.state.with_environments().values():
                prove_alone(state.key, self.participant(state), timestamp(), rebooted)
