"""Each task has an action of its own, and the later ones go by the Python that Ansible found for the first."""

from types import SimpleNamespace

import pytest
from ansible import constants
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.base import Action
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import HostState

FACT = "discovered_interpreter_python"


class Asking(Action):
    def __init__(self, host, finds, failed=False, delegate_to=None):
        self.variables, self.state = {"ansible_facts": {}}, HostState(host)
        self._task, self._finds, self._failed = SimpleNamespace(delegate_to=delegate_to), finds, failed

    def _execute_module(self, name, arguments, task_vars):
        self.python = task_vars["ansible_facts"].setdefault(FACT, self._finds)
        return {"failed": self._failed, "answer": "{}"}


def python_used(*arguments, **options):
    action = Asking(*arguments, **options)
    action.ask("observe", {})
    return action.python


@pytest.fixture(autouse=True)
def _new_run(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))


def test_each_node_keeps_the_python_that_first_answered():
    assert python_used("gpu01", "/first") == "/first"
    assert (python_used("gpu01", "/second"), python_used("gpu02", "/other")) == ("/first", "/other")


@pytest.mark.parametrize("first", [{"failed": True}, {"delegate_to": "gpu02"}])
def test_a_python_that_failed_or_is_another_nodes_is_not_kept(first):
    python_used("gpu01", "/first", **first)
    assert python_used("gpu01", "/second") == "/second"
