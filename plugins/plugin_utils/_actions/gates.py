"""What the gates of reboots and of staged changes share."""

from __future__ import annotations

import time

from ...module_utils._base.finding import Finding
from ...module_utils._base.homes import DEFAULT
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

    def health(self) -> list[Finding]:
        """The node's findings in a report of it alone, from the last look and a new probe."""
        states, requests = self.state.with_environments(), {}
        inspections = {state.key: state.inspection for state in states.values()}
        plans = plan_fleet(inspections, applying=False, resolver=self.resolver())
        histories = {
            state.key: History(tested=state.tested, environment=state.environment) for state in states.values()
        }
        for name, state in states.items():
            instructions, inspection = state.instructions, inspections[state.key]
            if plans[state.key].node and (request := instructions["probes"]) and "finding" not in inspection:
                # The other nodes may be down for their own turn.
                alone = {one: asked for one, asked in request["components"].items() if not COMPONENTS[one].fleet_wide}
                requests[name] = {**request, "components": alone, "imports": self.imports(instructions, inspection)}
        for name, answer in self.probe_all(requests).items() if DEFAULT in requests else ():
            histories[states[name].key].probes = answer
        report = build_report(plans, histories, "verify", timestamp())
        return [Finding(**record) for record in report["hosts"][self.state.key]["findings"]]
