# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ...plugin_utils._actions.base import Action
from ...plugin_utils._components.registry import asked_and_skipped
from ...plugin_utils._config.expressions import expectations
from ...plugin_utils._config.host_pattern import BUILDERS
from ...plugin_utils._config.settings import SettingError, resolve, specification
from ...plugin_utils._config.typos import refuse_typos
from ...plugin_utils._diagnosis.criteria import waivers
from ...plugin_utils._planning.instructions import changes_facts
from ...plugin_utils._planning.planner import bad_setting

# Ansible imports an action before it forks a worker for each host, so this is read once for the fleet.
specification()


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        again = self._task.args.get("again", False)
        if not again:
            self.state.clear()
        elif not self._a_role_has_run():
            return {}
        try:
            if not again:
                refuse_typos(self.variables, self._task.get_variable_manager().extra_vars)
            settings = resolve(self.given())
            asked_and_skipped(settings)
            waivers(settings)
            expectations(settings["gpufabric_expect"])
        except (SettingError, AnsibleError) as error:
            self.state.write("observed", {"finding": bad_setting(error).record()})
            return {}
        if alone := self.variables.get("_gpufabric_alone"):
            settings.update(gpufabric_components=str(alone), gpufabric_skip=[])
        builder = self._builder()
        if builder == "only":
            settings["gpufabric_require_gpu"] = False
        self.state.write("policy", {name: settings[f"gpufabric_{name}"] for name in ("fail_on", "allow_reboot")})
        reply = self.observe(settings)
        if "answer" in reply:
            reply = {"settings": settings, "seen": reply["answer"], "builder": builder}
        self.state.write("observed", reply)
        return {}

    def _a_role_has_run(self) -> bool:
        steps, midway = self.state.read("orders").get("steps", {}), self._task.args.get("after")
        ran = changes_facts(steps) if midway else bool(steps or self.state.read("applied"))
        return ran and not self._task.check_mode

    def _builder(self) -> str | None:
        if BUILDERS not in self.variables["group_names"] or self.variables.get("_gpufabric_alone"):
            return None
        return "also" if self.variables["inventory_hostname"] in self.targets(ignore_limits=True) else "only"
