"""What the controller makes of a node's answers about artifacts and bundles."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.channel import ChannelAction
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.state import HostState

CHECKSUM = {"sha256": "ab" * 32, "size": 4}
FAILED = Finding("download_failed", "error", "it could not be downloaded")
ITEMS = [{"name": "a", "request": {}}, {"name": "b", "request": {}}]


class Text(str):
    """Ansible hands a node's text over in a subclass."""


class Answering(ChannelAction):
    def __init__(self, **answer):
        self.context, self.variables, self.answer = {}, {}, answer
        self._task, self.state = SimpleNamespace(delegate_to=None), HostState("gpu01")

    def _execute_module(self, *arguments, **options):
        return self.answer


def test_an_artifacts_record_is_taken_without_the_echo_of_the_request():
    record = {**CHECKSUM, "sha256": Text(CHECKSUM["sha256"])}
    node = Answering(changed=True, record=record, invocation={"patch": "x" * (9 << 20)})
    assert node.artifact({}) == {"changed": True, "record": CHECKSUM}


def test_each_gathered_item_has_its_checksum_or_its_finding():
    node = Answering(records={"a": CHECKSUM, "b": {"finding": FAILED.record()}})
    assert node.gather(ITEMS) == {"a": CHECKSUM, "b": FAILED}


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("artifact", {"changed": False}),
        ("artifact", {"changed": False, "record": {**CHECKSUM, "sha256": "short"}}),
        ("artifact", {"changed": False, "record": {**CHECKSUM, "size": 1 << 80}}),
        ("offer", {"lacking": "a"}),
        ("gather", {"records": {"a": CHECKSUM}}),
        ("gather", {"records": {"a": CHECKSUM, "b": {**CHECKSUM, "finding": "text"}}}),
    ],
)
def test_an_answer_of_another_form_is_the_nodes_fault(method, answer):
    with pytest.raises(Problem) as caught:
        getattr(Answering(**answer), method)({} if method == "artifact" else ITEMS)
    assert caught.value.finding.id == "garbled_answer"


class WithoutFolder(ChannelAction):
    """As with pipelining off, where every module needs the temporary folder."""

    def __init__(self, monkeypatch, message):
        def refuse(*arguments):
            raise AnsibleConnectionFailure(message)

        monkeypatch.setattr(ActionBase, "_make_tmp_path", refuse)
        self.variables, self._connection = {}, SimpleNamespace(_shell=SimpleNamespace(tmpdir=None))
        self._task, self.state = SimpleNamespace(delegate_to=None), HostState("gpu01")

    def _execute_module(self, *arguments, **options):
        return self._make_tmp_path()


@pytest.mark.parametrize("message", ["Failed to create temporary directory. In some", "mkdir: No space left on device"])
def test_a_home_that_cannot_be_written_gives_ansibles_error_and_loses_no_node(monkeypatch, message):
    node = WithoutFolder(monkeypatch, message)
    with pytest.raises(Problem) as caught:
        node.upload(Path("source.tar"))
    assert (caught.value.finding.id, caught.value.finding.evidence) == ("remote_tmp_unusable", message)
    assert node.ask("observe", {}) == {"finding": caught.value.finding.record()}


def test_a_node_that_is_down_is_still_unreachable(monkeypatch):
    node = WithoutFolder(monkeypatch, "Failed to connect to the host via ssh")
    assert node.ask("observe", {})["finding"]["id"] == "unreachable"
