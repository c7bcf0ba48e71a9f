"""What the gates of reboots and of staged changes share."""

from __future__ import annotations

import time
from typing import Any

from .._planning.planner import plan_fleet
from .._report.build import RECORDS, build_report, timestamp
from .base import Action

POLL_SECONDS = 10


class GateAction(Action):
    def wait_until_idle(self, settings: dict[str, Any]) -> list[str] | None:
        """Why the node is still busy, if it is. A drained node is given time for its jobs to end."""
        patience = settings["gpufabric_drain_timeout"] if settings["gpufabric_drain_command"] else 0
        deadline = time.monotonic() + patience
        while (busy := self.busy())["state"] is not False:
            if time.monotonic() + POLL_SECONDS > deadline:
                return [str(reason) for reason in busy["reasons"]]
            time.sleep(POLL_SECONDS)
        return None

    def look_again(self, observed: dict[str, Any]) -> None:
        reply = self.observe(observed["settings"])
        self.state.write("observed", {**observed, "seen": reply["answer"]} if "answer" in reply else reply)

    def health(self) -> dict[str, Any]:
        """The node's entry in a report of it alone, from the last look and a new probe."""
        plan = plan_fleet({"node": self.state.read("observed")}, applying=False, resolver=self.resolver())["node"]
        probed = self.ask("verify", {**self.state.read("orders")["probes"], "logins": None}) if plan.node else {}
        records = {**{record: {} for record in RECORDS}, "probed": probed, "fail_on": []}
        return build_report({"node": plan}, {"node": records}, "verify", timestamp())["hosts"]["node"]
