"""Which nodes a rollback or an uninstall may change, and what their answers come to."""

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.module_utils._components.removers import REMOVERS
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.undo.records import UndoAnswer
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.remover import BY_KIND
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import SettingError
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.undo import (
    Result,
    checked_answer,
    never_upgraded,
    refuse_blank_list,
    result_of,
    schedule,
    undo_request,
)
from support.fleet import observation

LOCKED = Finding("locked", "error", "another run is at work here").record()
PLACE = {"components": {}, "findings": [], "kept": {}, "diff": [], "shared": {}, "candidates": []}


def sharing(operation, components, users="ab", **of_b):
    def preview(**more):
        return Result({"deepep": {"state": "pending"}}, diff=[{}], shared={"nfs": ("/env", list(users))}, **more)

    request = {"operation": operation, "components": components, "context": {"allow_busy": False}}
    return schedule({name: {**request, "node_name": name} for name in "ab"}, {"a": preview(), "b": preview(**of_b)})


def test_one_node_writes_a_shared_environment_and_the_other_follows():
    assert [turn["number"] for turn in sharing("rollback", ["aiter"]).values()] == [1, 2]


@pytest.mark.parametrize(
    "cause", [{"busy": ["a job"]}, {"findings": [Finding("previous_damaged", "error", "")]}, {"users": "abc"}]
)
def test_a_busy_refused_or_absent_user_holds_the_others_back(cause):
    turns = sharing("rollback", ["aiter"], **cause)
    assert [turn["number"] for turn in turns.values()] == [None, None]
    assert "shares the environment" in turns["a"]["obstacles"][0]


def test_each_node_takes_a_release_back_by_itself():
    turns = sharing("rollback", ["nvshmem", "deepep"], users="abc", busy=["a job"])
    assert [turn["number"] for turn in turns.values()] == [1, None]


def test_an_uninstall_leaves_the_environment_to_the_users_that_remain():
    turn = sharing("uninstall", ["python_env", "deepep"], users="abc")["a"]
    assert (turn["number"], turn["leave"]) == (1, {"/env": "c still use it"})


def result(reply):
    request = {"operation": "uninstall", "context": {"allow_busy": False}}
    return result_of({"request": request, "answer": checked_answer(UndoAnswer, reply)})


@pytest.mark.parametrize(
    "answer",
    [
        [],
        {"finding": 1},
        {"places": [{**PLACE, "components": {"deepep": 1}}], "busy": None},
        {"places": [{**PLACE, "shared": {"/env": ["nfs"]}}], "busy": None},
    ],
)
def test_a_garbled_answer_fails_only_that_node(answer):
    assert [finding.id for finding in result({"answer": answer}).findings] == ["garbled_answer"]


@pytest.mark.parametrize("reply", [{"finding": LOCKED}, {"answer": {"finding": LOCKED}}])
def test_a_failure_on_the_way_or_on_the_node_is_reported_as_it_is(reply):
    assert [finding.record() for finding in result(reply).findings] == [LOCKED]


def test_a_host_and_its_container_are_taken_together():
    places = [{**PLACE, "shared": {"/env": ["nfs", ["a"]]}}, {**PLACE, "kept": {"/etc/motd": "it was changed"}}]
    found = result({"answer": {"places": places, "busy": {"state": None, "reasons": []}}})
    assert (found.shared, found.busy) == ({"nfs": ("/env", ["a"])}, ["it may be busy"])
    assert [finding.evidence for finding in found.findings] == ["/etc/motd: it was changed"]


@pytest.mark.parametrize("name", REMOVERS)
def test_a_components_own_remover_is_one_for_its_kind_of_install(name):
    kinds = [remover for remover in REMOVERS[name].__mro__ if remover in BY_KIND.values()]
    assert kinds[0] is BY_KIND[COMPONENTS[name].install]


def test_a_standing_skip_leaves_it_to_the_node_whether_everything_goes():
    request = undo_request("uninstall", "gpu01", observation(gpufabric_skip="mscclpp"))
    assert (request["everything"], "mscclpp" in request["components"]) == (True, False)


def holding(now, **history):
    """A version is a number, and a letter after it for the kind of node or the patch."""
    receipt = {"digest": now, "version": now[0], "commits": {}, "broken": None}
    receipt.update({key: {"digest": digest, "version": digest[0]} for key, digest in history.items()})
    return observation(seen={"receipts": {"deepep": receipt}})


@pytest.mark.parametrize(
    ("canary", "other", "stays"),
    [
        (holding("2a", previous="1a"), holding("1a"), True),
        (holding("2a", previous="1a"), holding("1b", previous="0b"), True),
        (holding("1a", undone="2a"), holding("1a", previous="0a"), True),
        (holding("1b", previous="1a"), holding("1a"), True),
        (holding("1b", previous="1a"), holding("1d", previous="1c"), False),
        (holding("2a", previous="1a"), holding("2a", previous="1a"), False),
        (holding("1a", undone="2a"), holding("2a", previous="1a"), False),
        (holding("2a", previous="1a"), holding("1a", previous="2a"), False),
        (holding("1a"), holding("1a"), False),
    ],
)
def test_a_rollback_leaves_the_nodes_that_the_upgrade_did_not_reach(canary, other, stays):
    fleet = {"canary": canary, "other": other, "lost": {"finding": LOCKED}}
    assert never_upgraded(fleet) == ({"other": ["deepep"]} if stays else {})


def test_a_list_with_nothing_in_it_does_not_uninstall_everything():
    for unset_or_named in (None, "", "deepep"):  # an empty answer to a survey is unset
        refuse_blank_list(unset_or_named)
    for blank in (" ", ",", [""]):
        with pytest.raises(SettingError, match="is blank"):
            refuse_blank_list(blank)
