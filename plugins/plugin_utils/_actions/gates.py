"""What the gates of reboots and of staged changes share."""

from __future__ import annotations

import time

from ...module_utils._base.finding import Finding
from .._components.registry import COMPONENTS
from .._config.settings import Settings
from .._model.history import History, Inspection
from .._planning.planner import plan_fleet
from .._report.build import build_report, timestamp
from .proving import ProvingAction

POLL_SECONDS = 10


class GateAction(ProvingAction):
    def wait_until_idle(self, settings: Settings) -> list[str] | None:
        """Why the node is still busy, if it is. A drained node is given time for its jobs to end."""
        timeout = settings["gpufabric_drain_timeout"] if settings["gpufabric_drain_command"] else 0
        deadline = time.monotonic() + timeout
        while (busy := self.busy())["state"] is not False:
            if time.monotonic() + POLL_SECONDS > deadline:
                return busy["reasons"]
            time.sleep(POLL_SECONDS)
        return None

    def last_inspection(self) -> Inspection | None:
        inspection = self.state.inspection
        return None if "finding" in inspection else inspection

    def look_again(self, before: Inspection) -> None:
        self.state.inspection = self.inspect(before["settings"], before["builder"])

    def health(self) -> list[Finding]:
        """The node's findings in a report of it alone, from the last look and a new probe."""
        plan = plan_fleet({"node": self.state.inspection}, applying=False, resolver=self.resolver())["node"]
        request, history = self.state.instructions["probes"], History(tested=self.state.tested)
        if plan.node and request and (inspection := self.last_inspection()):
            # The other nodes may be down for their own turn.
            alone = {name: asked for name, asked in request["components"].items() if not COMPONENTS[name].fleet_wide}
            history.probes = self.probe({**request, "components": alone, "imports": self.imports(inspection)})
        report = build_report({"node": plan}, {"node": history}, "verify", timestamp())
        return [Finding(**record) for record in report["hosts"]["node"]["findings"]]
