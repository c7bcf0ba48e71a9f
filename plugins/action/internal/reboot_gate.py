# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ...module_utils._base.files import read_text
from ...module_utils._base.finding import Finding
from ...module_utils._runtime.context import deferral
from ...plugin_utils._actions.gates import POLL_SECONDS, GateAction
from ...plugin_utils._operations.reboots import STOPPED, refusal_to_reboot, why_unhealthy
from ...plugin_utils._store.state import FleetState


class ActionModule(GateAction):
    def act(self) -> dict[str, Any]:
        self.observed = self.state.read("observed")
        gates = {"start": self._may_start, "idle": self._is_idle, "healthy": self._is_healthy}
        finding = gates[self._task.args["gate"]]()
        if finding is None:
            return {"open": True}
        self.state.update("failures", reboot=finding.record())
        return {
            "open": False,
            "failed": finding.severity == "error",
            "msg": finding.summary,
            "finding": finding.record(),
        }

    def _may_start(self) -> Finding | None:
        if "reboot" in FleetState().read("halts"):
            return STOPPED
        ours = (read_text(Path("/proc/sys/kernel/random/boot_id")) or "").strip()
        return refusal_to_reboot(self.observed["seen"]["facts"], ours, self._connection.transport == "local")

    def _is_idle(self) -> Finding | None:
        """gpufabric_allow_busy does not count here."""
        reasons = self.wait_until_idle(self.observed["settings"])
        if reasons is None:
            return None
        finding = deferral("the reboot", reasons).finding._replace(severity="warning")
        return finding._replace(remedy="Run again when it is idle, or set gpufabric_drain_command.")

    def _is_healthy(self) -> Finding | None:
        """SSH answers before the boot's last units have run, and an NVSwitch fabric takes minutes."""
        deadline = time.monotonic() + self.observed["settings"]["gpufabric_settle_timeout"]
        while (finding := self._examine()) and time.monotonic() + POLL_SECONDS < deadline:
            time.sleep(POLL_SECONDS)
        return finding

    def _examine(self) -> Finding | None:
        self.look_again(self.observed)
        return why_unhealthy(self.health())
