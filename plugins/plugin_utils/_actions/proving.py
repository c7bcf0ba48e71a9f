"""What the actions that send real traffic share."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from .._model.history import Inspection
from .._operations.prove.alone import prove_alone
from .._operations.prove.participant import Participant
from .._planning.final_probe import imports
from .._report.build import timestamp
from .._store.state import FleetState
from .base import Action


class ProvingAction(Action):
    @property
    def participant(self) -> Participant:
        host = str(self.variables["inventory_hostname"])
        return Participant(host, self.host_names(), partial(self.ask, "prove_batch"), self._task.check_mode)

    def imports(self, inspection: Inspection) -> Mapping[str, object] | None:
        to_be_replaced = self.state.instructions["steps"] if self._task.check_mode else ()
        return imports(inspection, to_be_replaced, bool(self._task.check_mode))

    def prove_if_changed(self) -> None:
        host = str(self.variables["inventory_hostname"])
        if self.this_run.mode == "apply" and not self.this_run.only:
            prove_alone(
                host, self.participant, timestamp(), rebooted=host in FleetState().read("reboots").get("hosts", ())
            )
