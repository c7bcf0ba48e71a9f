# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ansible.errors import AnsibleError

from ...module_utils._base.finding import Failure, garbled
from ...plugin_utils._actions.base import Action
from ...plugin_utils._components.criteria import waivers
from ...plugin_utils._config.expressions import expectations
from ...plugin_utils._config.host_pattern import BUILDERS
from ...plugin_utils._config.settings import SettingError, Settings, resolve, specification
from ...plugin_utils._config.typos import near_misses, refuse_typos
from ...plugin_utils._model.component import Inquiry
from ...plugin_utils._model.history import Inspection
from ...plugin_utils._model.node import Builder
from ...plugin_utils._operations.prove.tests import check_settings
from ...plugin_utils._operations.undo import refuse_blank_list
from ...plugin_utils._planning.arrival import observe_request
from ...plugin_utils._planning.instructions import changes_facts
from ...plugin_utils._planning.planner import bad_setting
from ...plugin_utils._planning.remembered import held_to_receipts, recalled
from ...plugin_utils._planning.selection import asked_and_skipped

# Ansible imports an action before it forks a worker for each host, so this is read once for the fleet.
specification()

ACCEPT = "gpufabric_accept_hardware"


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        again = self._task.args.get("again", False)
        if not again:
            self.state.clear()
        elif not self._a_role_has_run():
            return {}
        try:
            if not again:
                refuse_typos(self._task.get_variable_manager().extra_vars)
                for warning in near_misses(self.variables):
                    self._display.warning(warning)
            settings = resolve(self.given())
            if self.this_run.operation == "uninstall":
                refuse_blank_list(self._templar.template(self.variables.get("gpufabric_components")))
            asked_and_skipped(settings)
            waivers(settings)
            check_settings(settings)
            if settings[ACCEPT] and ACCEPT not in self._task.get_variable_manager().extra_vars:
                raise SettingError(f"{ACCEPT} would accept every later loss too; give it with -e, for one run")
            expectations(settings["gpufabric_expect"])
        except (SettingError, AnsibleError) as error:
            self.state.inspection = {"finding": bad_setting(error).record()}
            return {}
        self.state.write("policy", {name: settings[f"gpufabric_{name}"] for name in ("fail_on", "allow_reboot")})
        inspection = self.inspect(self._for_this_run(settings), self._builder())
        if "finding" not in inspection and self.this_run.mode in ("verify", "prove", "fabric"):
            inspection = self._as_applied(inspection)
        self.state.inspection = inspection
        return {}

    def _for_this_run(self, settings: Settings) -> Settings:
        if self.this_run.only:
            settings.update(gpufabric_components=str(self.this_run.only), gpufabric_skip=[])
        if self.this_run.operation == "prove":  # it tries what is there, whatever the settings would install
            settings["gpufabric_components"] = "none"
        if self._builder() == "only":
            settings["gpufabric_require_gpu"] = False
        return settings

    def _as_applied(self, first: Inspection) -> Inspection | Failure:
        """Look again only if the settings that the node remembers ask it for something else."""
        given, observation, inspection = self.given(), first["observation"], first
        if more := recalled(given, observation):
            try:
                settings = self._for_this_run(resolve({**given, **more}))
                asked_and_skipped(settings)
            except SettingError as error:
                return {"finding": garbled(error).record()}
            if self._asks_more(first["settings"], settings):
                again = self.inspect(settings, first["builder"])
                if "finding" in again:
                    return again
                inspection = again
            inspection["settings"] = settings
        inspection["held_to_receipts"] = held_to_receipts(given, observation)
        return inspection

    def _asks_more(self, first: Settings, second: Settings) -> bool:
        before, after = (observe_request(Inquiry(one, self.host_names(), self.documents)) for one in (first, second))
        return before != after

    def _a_role_has_run(self) -> bool:
        instructions, midway = self.state.instructions, self._task.args.get("after")
        ran = changes_facts(instructions) if midway else bool(instructions["steps"] or self.state.read("applied"))
        return ran and not self._task.check_mode

    def _builder(self) -> Builder | None:
        if BUILDERS not in self.variables["group_names"] or self.this_run.only:
            return None
        return "also" if self.variables["inventory_hostname"] in self.targets(ignore_limits=True) else "only"
