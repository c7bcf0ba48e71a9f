# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.base import FleetAction, displayable
from ...plugin_utils._model.step import digest
from ...plugin_utils._report.build import is_undecided, statistics
from ...plugin_utils._report.notes import notes_for
from ...plugin_utils._report.summary import summarize


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        # Planning again from the last look shows what really holds, whatever the roles claimed.
        plans = self.plan(self.resolver(), applying=False)
        report, path = self.report(plans, self.this_run.mode)
        writes = self.this_run.mode in ("apply", "verify") and not self._task.check_mode
        notes = notes_for(plans, report) if writes else {}
        for name, state in self.hosts.items():
            entry = report["hosts"][name]
            causes = [finding["summary"] for finding in entry["findings"][:3]]
            verdict = {"status": entry["status"], "causes": causes, "undecided": is_undecided(entry)}
            state.write("verdict", {**verdict, "notes": notes.get(name)})
        data = {"gpufabric_report": statistics(report)}
        if self.scope_settings()["gpufabric_sliced"]:  # AWX lets one slice's artifacts replace another's of that name
            data[f"gpufabric_slice_{digest(sorted(report['hosts']))[:8]}"] = data["gpufabric_report"]
        stats = {"data": data, "per_host": False, "aggregate": False}
        summary = displayable(summarize(report, path))
        return {"ok": report["ok"], "news": bool(notes), "path": path, "ansible_stats": stats, "summary": summary}
