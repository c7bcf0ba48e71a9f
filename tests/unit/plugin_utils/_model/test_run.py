from pathlib import Path

import pytest
import yaml
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.run import Run

PLAYBOOKS = Path(__file__).parents[4] / "playbooks"


@pytest.mark.parametrize(
    ("playbook", "mode", "dry_mode"),
    [
        ("site", "apply", "check"),
        ("bundle", "apply", "check"),
        ("verify", "verify", "verify"),
        ("reboot", "verify", "verify"),
        ("fabric", "fabric", "fabric"),
        ("rollback", "rollback", "rollback_check"),
        ("uninstall", "uninstall", "uninstall_check"),
    ],
)
def test_each_playbook_has_its_mode(playbook, mode, dry_mode):
    plays = yaml.safe_load((PLAYBOOKS / f"{playbook}.yml").read_text())
    told = next(play["vars"]["_gpufabric_run"] for play in plays if "_gpufabric_run" in play.get("vars", ()))
    assert (Run(**told).mode, Run(**told, check_mode=True).mode) == (mode, dry_mode)
    assert Run(**told).plans_changes == (mode == "apply")
