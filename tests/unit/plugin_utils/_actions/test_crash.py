import pytest
from ansible import constants
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.base import Action
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.verdict import judge_node
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import HostState
from support.fleet import observation


class Buggy(Action):
    def __init__(self):
        self.state = HostState("gpu01")

    def act(self):
        return {}["bug"]


@pytest.mark.parametrize("observed", [False, True])
def test_a_node_whose_action_has_crashed_is_not_called_lost(tmp_path, monkeypatch, observed):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    action = Buggy()
    if observed:
        action.state.inspection = {**observation(gpufabric_components="none"), "builder": None}
    assert action._outcome()["failed"]
    plan = plan_fleet({"gpu01": action.state.inspection}, applying=False)["gpu01"]
    findings = judge_node(plan, action.state.history(), "verify")[0]
    assert [one.id for one in findings if one.severity == "error"] == ["internal_error"]
