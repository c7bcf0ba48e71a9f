"""Which nodes a rollback or an uninstall may change, and what their answers come to."""

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.undo import Answer, read_reply, schedule


def sharing(operation, components, users="ab", **of_b):
    def preview(**more):
        return Answer({"deepep": {"state": "pending"}}, diff=[{}], shared={"nfs": ("/env", list(users))}, **more)

    request = {"operation": operation, "components": components, "context": {"allow_busy": False}}
    return schedule({name: {**request, "node_name": name} for name in "ab"}, {"a": preview(), "b": preview(**of_b)})


def test_one_node_writes_a_shared_environment_and_the_other_follows():
    assert [order["turn"] for order in sharing("rollback", ["deepep"]).values()] == [1, 2]


@pytest.mark.parametrize(
    "cause", [{"busy": ["a job"]}, {"findings": [Finding("previous_damaged", "error", "")]}, {"users": "abc"}]
)
def test_a_busy_refused_or_absent_user_holds_the_others_back(cause):
    orders = sharing("rollback", ["deepep"], **cause)
    assert [order["turn"] for order in orders.values()] == [None, None]
    assert "shares the environment" in orders["a"]["obstacles"][0]


def test_an_uninstall_leaves_the_environment_to_the_users_that_remain():
    order = sharing("uninstall", ["python_env", "deepep"], users="abc")["a"]
    assert (order["turn"], order["leave"]) == (1, {"/env": "c still use it"})


@pytest.mark.parametrize("answer", [[], {"places": [{"components": {"deepep": 1}}], "busy": None}])
def test_a_garbled_answer_fails_only_that_node(answer):
    assert [finding.id for finding in read_reply({}, {"answer": answer}).findings] == ["garbled_answer"]
