# Copyright (c) The gpufabric maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any
from urllib.parse import quote

from ...module_utils._operations.snapshot import Snapshot
from ...plugin_utils._actions.base import Action
from ...plugin_utils._config.text import printable
from ...plugin_utils._model.validation import validated
from ...plugin_utils._store.snapshot_tree import write_tree


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        reply = self.ask("snapshot", {})
        if finding := reply.get("finding"):
            outcome = "unreachable" if finding["id"] == "unreachable" else "failed"
            return {outcome: True, "msg": printable(f"{finding['summary']}: {finding['evidence']}")}
        name = quote(self.variables["inventory_hostname"], safe="").replace("..", "%2E%2E")
        tree = self.report_folder() / "snapshots" / ("%2E" if name == "." else name)
        try:
            if not self._task.check_mode:
                write_tree(validated(Snapshot, reply["answer"]), tree)
        except (ValueError, OSError) as error:
            return {"failed": True, "msg": printable(f"The snapshot cannot be saved: {error}")}
        return {"path": str(tree.absolute()), "_ansible_verbose_always": True}
