from ansible import constants
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.base import Action
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import HostState

LOST = {"default": {"finding": {"id": "unreachable"}}}
SEEN = {name: {"settings": {"of": name}, "builder": None} for name in ("default", "vllm")}


class Looking(Action):
    def __init__(self, *answers):
        self.state, self.answers, self.asked = HostState("gpu01"), list(answers), []

    def inspect(self, settings, builder, environments):
        self.asked.append((settings, environments))
        return self.answers.pop(0)


def test_a_node_that_missed_one_look_gets_the_next_with_the_same_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    action = Looking(LOST, LOST, SEEN)
    action.state.keep(SEEN)
    action.look_again()
    assert action.state.inspections() == dict.fromkeys(SEEN, LOST["default"])
    action.look_again()
    action.look_again()
    assert action.asked == [({"of": "default"}, {"vllm": {"of": "vllm"}})] * 3
    assert action.state.inspections() == SEEN


def test_a_node_that_never_answered_is_not_asked_again(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    action = Looking()
    action.state.keep(LOST)
    action.look_again()
    assert action.asked == []
