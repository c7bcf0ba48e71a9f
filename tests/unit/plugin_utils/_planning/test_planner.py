import copy

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import SettingError, resolve
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import gpus, observation, plan, problems, receipts, text

BOTH = {"gpufabric_components": "rdma, NVSHMEM"}
BUSY = {"busy": {"state": True, "reasons": ["process 7 uses GPU 0"]}}


@given(st.sets(st.sampled_from(list(COMPONENTS))), st.sampled_from(["sm_80", "sm_90", "sm_100"]), st.booleans())
def test_an_applied_plan_leaves_nothing_pending_and_needs_come_first(skipped, arch, busy):
    facts = {"gpus": gpus(arch)}
    first = plan(facts, gpufabric_skip=sorted(skipped))
    assert not skipped & set(first.decisions)
    for position, name in enumerate(first.runnable):
        assert set(first.decisions[name].needs) <= set(first.runnable[:position])
    second = plan({**facts, **(BUSY if busy else {})}, {"receipts": receipts(first)}, gpufabric_skip=sorted(skipped))
    assert second.with_state("current") == first.runnable


def test_only_what_changed_or_broke_is_pending():
    held = receipts(plan(**BOTH))
    assert plan(None, {"receipts": held}, nvshmem_version="3.3.24", **BOTH).runnable == ["nvshmem"]
    assert plan(None, {"receipts": held}, gpufabric_force="yes", **BOTH).runnable == ["rdma", "nvshmem"]
    held["rdma"]["broken"] = "gone"
    assert plan(None, {"receipts": held}, **BOTH).runnable == ["rdma"]


@pytest.mark.parametrize("state", [True, None])
def test_a_busy_node_gets_only_what_disturbs_nothing(state):
    busy = {"busy": {"state": state, "reasons": []}}
    assert plan(busy, **BOTH).with_state("deferred") == ["rdma"]
    held = receipts(plan(**BOTH))
    assert plan(busy, {"receipts": held}, nvshmem_version="3.3.24", **BOTH).with_state("deferred") == ["nvshmem"]
    assert plan(busy, gpufabric_allow_busy="true", **BOTH).runnable == ["rdma", "nvshmem"]


def test_auto_leaves_out_what_naming_refuses():
    rocky = {"os.id": "rocky", "os.version": "9.5"}
    assert plan(rocky).decisions["rdma"].state == "left_out"
    named = plan(rocky, **BOTH)
    assert (problems(named), named.runnable) == ({"component_refused": "error"}, [])
    assert problems(plan(nvshmem_version="3.2.5"))["nvshmem_unavailable"] == "warning"
    assert problems(plan(nvshmem_version="3.2.5", **BOTH)) == {"nvshmem_unavailable": "error"}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"driver.cuda": "12.10", "toolkit.version": "12.8"}, {}),
        ({"driver.cuda": "12.8", "toolkit.version": "12.10"}, {"driver_older_than_toolkit": "warning"}),
        ({"driver.cuda": "12.8"}, {"driver_too_old": "error"}),
        ({"driver.cuda": "12.8", "toolkit.compat": "/usr/local/cuda/compat"}, {}),
        ({"driver.error": {"kind": "mismatch", "message": "580.1 and 580.2"}}, {"driver_mismatch": "error"}),
        ({"driver": None, "gpus": []}, {"driver_not_loaded": "error"}),
        ({"gpus": "eight"}, {"garbled_answer": "error"}),
        ({"lost_gpus": 3}, {"garbled_answer": "error"}),
    ],
)
def test_preflight(facts, expected):
    assert problems(plan(facts, gpufabric_components="none")) == expected


def test_a_mistyped_component_is_named_with_the_nearest():
    assert "did you mean nvshmem?" in text(plan(gpufabric_components="nvshem"))


@pytest.mark.parametrize(
    "given_setting",
    [
        {"gpufabric_prefix": "opt"},
        {"gpufabric_prefix": "/"},
        {"gpufabric_force": "maybe"},
        {"job_env_variables": {"HUB": "https://me:token@example.org"}},
    ],
)
def test_a_bad_setting_is_named(given_setting):
    with pytest.raises(SettingError, match=next(iter(given_setting))):
        resolve(given_setting)


def test_survey_answers_arrive_as_strings():
    settings = resolve({"gpufabric_fail_on": "Failed, deferred", "gpufabric_force": "False", "nvshmem_from": "Wheel "})
    assert settings["gpufabric_fail_on"] == ["failed", "deferred"]
    assert (settings["gpufabric_force"], settings["nvshmem_from"]) == (False, "wheel")


def test_a_bug_of_ours_is_called_so_and_stops_no_other_node(monkeypatch):
    def plan_with_a_bug(target):
        return {}["a key"] if target.node.name == "a" else planned(target)

    planned = COMPONENTS["rdma"].plan
    monkeypatch.setattr(COMPONENTS["rdma"], "plan", plan_with_a_bug)
    plans = plan_fleet({name: observation(**BOTH) for name in "ab"})
    assert (problems(plans["a"]), plans["a"].runnable) == ({"internal_error": "error"}, [])
    assert "KeyError('a key') in test_planner.py" in text(plans["a"])
    assert "called from decisions.py" in text(plans["a"])
    assert plans["b"].runnable == ["rdma", "nvshmem"]


@pytest.mark.parametrize("component", ["deepep", "mscclpp", "pplx"])
def test_a_toolkit_without_a_version_is_refused_by_name(component):
    planned = plan({"toolkit.version": None}, gpufabric_components=component)
    assert (problems(planned)["toolkit_unusable"], planned.runnable) == ("error", [])


def test_planning_changes_nothing_that_it_was_given():
    given = observation(gpufabric_python=None, gpufabric_components="auto,pplx")
    before = copy.deepcopy(given)
    assert plan_fleet({"gpu01": given})["gpu01"].decisions
    assert given == before
