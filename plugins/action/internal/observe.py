# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Mapping

from ansible.errors import AnsibleError

from ...module_utils._base.finding import Failure, garbled
from ...module_utils._base.homes import DEFAULT
from ...plugin_utils._actions.base import Action
from ...plugin_utils._config.host_pattern import BUILDERS
from ...plugin_utils._config.settings import SettingError, specification
from ...plugin_utils._config.typos import near_misses, refuse_typos
from ...plugin_utils._model.component import Inquiry
from ...plugin_utils._model.history import Inspection
from ...plugin_utils._model.node import Builder
from ...plugin_utils._operations.prove.tests import check_settings
from ...plugin_utils._operations.undo import refuse_blank_list
from ...plugin_utils._planning.arrival import observe_request, prepare_reading
from ...plugin_utils._planning.environment_settings import ONLY, UnknownEnvironment
from ...plugin_utils._planning.instructions import changes_facts
from ...plugin_utils._planning.planner import bad_setting
from ...plugin_utils._planning.remembered import held_to_receipts
from ...plugin_utils._planning.run_settings import RunSettings, run_settings

# Ansible imports an action before it forks a worker for each host, so this is done once for the fleet.
specification()
prepare_reading()

ACCEPT = "gpufabric_accept_hardware"
_Inspections = dict[str, Inspection | Failure]


class ActionModule(Action):
    def act(self) -> Mapping[str, object]:
        if self._task.args.get("again", False):
            if self._a_role_has_run():
                self.look_again()
            return {}
        self.state.clear()
        try:
            settings = self._checked_settings()
        except (SettingError, AnsibleError) as error:
            self.state.inspection = {"finding": bad_setting(error).record()}
            return {}
        self.state.write("policy", {name: settings.node[f"gpufabric_{name}"] for name in ("fail_on", "allow_reboot")})
        self.state.keep(self._as_applied(settings, self._look(settings)))
        return {}

    def _checked_settings(self) -> RunSettings:
        extra = self._task.get_variable_manager().extra_vars
        refuse_typos(extra)
        for warning in near_misses(self.variables):
            self._display.warning(warning)
        settings = run_settings(self.given(), self.this_run, self._builder())
        if self.this_run.operation == "uninstall":
            for name in ("gpufabric_components", ONLY):
                refuse_blank_list(self._templar.template(self.variables.get(name)), name)
        for own in (settings.node, *settings.environments.values()):
            check_settings(own)
        if settings.node[ACCEPT] and ACCEPT not in extra:
            raise SettingError(f"{ACCEPT} would accept every later loss too; give it with -e, for one run")
        return settings

    def _look(self, settings: RunSettings) -> _Inspections:
        return {**self.inspect(settings.node, self._builder(), settings.environments), **settings.refused}

    def _as_applied(self, first: RunSettings, inspections: _Inspections) -> _Inspections:
        """Look again only if what the node remembers asks it for something else."""
        of_node, run = inspections[DEFAULT], self.this_run
        if "finding" in of_node or run.plans_changes:
            return inspections
        try:
            settings = run_settings(self.given(), run, self._builder(), of_node["observation"])
        except UnknownEnvironment as error:
            return {DEFAULT: {"finding": bad_setting(error).record()}}
        except SettingError as error:  # all else that the user gave has been checked, so it is what the node said
            return {DEFAULT: {"finding": garbled(error).record()}}
        if settings != first and self._asks_more(first, settings):
            inspections = self._look(settings)
        for name, own in {DEFAULT: settings.node, **settings.environments}.items():
            if "finding" not in (inspection := inspections[name]):
                inspection["settings"] = own
                inspection["held_to_receipts"] = held_to_receipts(settings.given[name], inspection["observation"])
        return inspections

    def _asks_more(self, first: RunSettings, second: RunSettings) -> bool:
        before, after = (
            observe_request(Inquiry(one.node, self.host_names(), self.documents), False, one.environments)
            for one in (first, second)
        )
        return before != after or first.refused.keys() != second.refused.keys()

    def _a_role_has_run(self) -> bool:
        midway, states = self._task.args.get("after"), self.state.with_environments().values()
        ran = (
            changes_facts(one.instructions) if midway else one.instructions["steps"] or one.read("applied")
            for one in states
        )
        return any(ran) and not self._task.check_mode

    def _builder(self) -> Builder | None:
        if BUILDERS not in self.variables["group_names"] or self.this_run.only:
            return None
        return "also" if self.variables["inventory_hostname"] in self.targets(ignore_limits=True) else "only"
