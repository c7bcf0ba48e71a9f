# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._base.files import read_text
from ...module_utils._base.finding import Finding
from ...module_utils._runtime.context import deferral
from ...plugin_utils._actions.gates import POLL_SECONDS, GateAction
from ...plugin_utils._model.history import Inspection
from ...plugin_utils._operations.reboots import STOPPED, refusal_to_reboot, why_unhealthy
from ...plugin_utils._store.state import FleetState

_NOT_READ = Finding("unreachable", "error", "the node could not be read before its reboot", "", "Run again.")


class ActionModule(GateAction):
    def act(self) -> Mapping[str, object]:
        inspection = self.last_inspection()
        gates = {"start": self._may_start, "idle": self._is_idle, "healthy": self._is_healthy}
        finding = gates[self._task.args["gate"]](inspection) if inspection else _NOT_READ
        if finding is None:
            return {"open": True}
        self.state.note_failure("reboot", finding)
        return {
            "open": False,
            "failed": finding.severity == "error",
            "msg": finding.summary,
            "finding": finding.record(),
        }

    def _may_start(self, inspection: Inspection) -> Finding | None:
        if "reboot" in FleetState().read("halts"):
            return STOPPED
        ours = (read_text(Path("/proc/sys/kernel/random/boot_id")) or "").strip()
        return refusal_to_reboot(inspection["observation"]["facts"], ours, self._connection.transport == "local")

    def _is_idle(self, inspection: Inspection) -> Finding | None:
        """gpufabric_allow_busy does not count here."""
        reasons = self.wait_until_idle(inspection["settings"])
        if reasons is None:
            return None
        finding = deferral("the reboot", reasons).finding._replace(severity="warning")
        return finding._replace(remedy="Run again when it is idle, or set gpufabric_drain_command.")

    def _is_healthy(self, inspection: Inspection) -> Finding | None:
        """SSH answers before the boot's last units have run, and an NVSwitch fabric takes minutes."""
        deadline = time.monotonic() + inspection["settings"]["gpufabric_settle_timeout"]
        while (finding := self._examine()) and time.monotonic() + POLL_SECONDS < deadline:
            time.sleep(POLL_SECONDS)
        return finding

    def _examine(self) -> Finding | None:
        self.look_again()
        return why_unhealthy(self.health())
