# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import contextlib
from collections.abc import Mapping

from ansible.errors import AnsibleError

from ...plugin_utils._actions.base import FleetAction
from ...plugin_utils._config.batches import batch_sizes
from ...plugin_utils._config.host_pattern import target_pattern
from ...plugin_utils._config.settings import SettingError
from ...plugin_utils._config.typos import refuse_typos
from ...plugin_utils._report.files import retire_report
from ...plugin_utils._report.scope import why_too_few


class ActionModule(FleetAction):
    def act(self) -> Mapping[str, object]:
        refusal = self._refusal()
        if refusal and self.variables.get("_gpufabric_reports", True):
            with contextlib.suppress(AnsibleError):  # the folder's own setting may be what is refused
                retire_report(self.report_folder())
        return refusal

    def _refusal(self) -> Mapping[str, object]:
        manager = self._task.get_variable_manager()
        try:
            refuse_typos(manager.extra_vars)
            batch_sizes(self.given().get("gpufabric_rollout"))
            why = self._why_no_target() or why_too_few(len(self.targets(ignore_limits=True)), self.scope_settings())
        except SettingError as error:
            return {"failed": True, "msg": str(error), "cause": "setting"}
        except AnsibleError as error:  # which may be about either
            return {"failed": True, "msg": str(error)}
        return {"failed": True, "msg": why, "cause": "inventory"} if why else {}

    def _why_no_target(self) -> str | None:
        # A play's `hosts` cannot see inventory variables.
        visible = self._task.get_variable_manager().get_vars(play=self._task.get_play())
        pattern = target_pattern(visible, self._templar.template)
        if pattern != target_pattern(self.variables, self._templar.template):
            return "gpufabric_hosts is set in the inventory; give it with -e instead."
        if self.targets():
            return None
        groups = ", ".join(sorted(set(visible["groups"]) - {"all", "ungrouped"})[:20]) or "none"
        return (
            f"No node matches '{pattern}' (the inventory's groups: {groups}). "
            "Put the nodes in the group gpu_nodes or name them with -e gpufabric_hosts=PATTERN, and check --limit."
        )
