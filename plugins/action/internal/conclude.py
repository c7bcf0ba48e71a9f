# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ...plugin_utils._actions.base import Action
from ...plugin_utils._config.text import printable
from ...plugin_utils._report.build import ALWAYS_BAD


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        verdict = self.state.read("verdict")
        if verdict.get("notes") and (probes := self.state.instructions["probes"]):
            answer = self.probe({**probes, "peers": None, "components": {}, "notes": verdict["notes"]})
            if "finding" in answer:
                why = f"{self.variables['inventory_hostname']} was not told which nodes are healthy"
                self._display.warning(printable(f"{why}: {answer['finding']['evidence']}"))
        bad = self.state.read("policy").get("fail_on", ALWAYS_BAD)
        if verdict["status"] not in bad and not verdict.get("undecided"):
            return {}
        outcome = "unreachable" if verdict["status"] == "unreachable" else "failed"
        return {outcome: True, "msg": printable(f"{verdict['status']}: {'; '.join(verdict['causes'])}")}
