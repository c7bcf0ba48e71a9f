import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.batches import batch_sizes
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import SettingError
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.rollout import (
    buildable_now,
    held_back,
    staged_nodes,
    why_stop,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import instructions_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from support.fleet import observation, plan, receipts

BUSY = {"busy": {"state": True, "reasons": ["a job"]}}


@pytest.mark.parametrize(
    ("setting", "sizes"),
    [
        (None, []),
        ("False", []),
        (True, ["1", "25%"]),
        (10, ["1", "10"]),
        ("2, 50%", ["2", "50%"]),
        ([1, 3], ["1", "3"]),
    ],
)
def test_batch_sizes(setting, sizes):
    assert batch_sizes(setting) == sizes


@pytest.mark.parametrize("setting", ["1,0", "150%", "half", "-1", "{{ 7 }}"])
def test_bad_sizes_are_refused(setting):
    with pytest.raises(SettingError, match="gpufabric_rollout"):
        batch_sizes(setting)


def test_the_canary_is_an_idle_node_with_real_work():
    rdma = {"gpufabric_components": "rdma"}
    fleet = {
        "gentle": observation(gpufabric_components="job_env"),
        "busy": observation(BUSY, **rdma),
        "drainable": observation(BUSY, gpufabric_drain_command="drain", **rdma),
        "done": observation(seen={"receipts": receipts(plan(**rdma))}, **rdma),
        "idle": observation(**rdma),
    }
    assert list(staged_nodes(plan_fleet(fleet)).items()) == [("idle", True), ("drainable", True), ("gentle", False)]


@pytest.mark.parametrize(
    ("changed", "failed", "waiting", "batches", "stops"),
    [
        ("", "", "", 0, False),
        ("a", "b", "", 1, True),
        ("", "", "a", 1, True),
        ("a", "bc", "d", 2, False),
        ("a", "bcd", "", 2, True),
    ],
)
def test_when_a_rollout_stops(changed, failed, waiting, batches, stops):
    assert bool(why_stop({"changed": changed, "failed": failed, "waiting": waiting}, batches, 2)) == stops


@pytest.mark.parametrize(
    ("facts", "change", "builders"),
    [({}, {}, ["b"]), (BUSY, {}, []), ({}, {"nvshmem_from": "wheel"}, [])],
)
def test_an_idle_node_that_has_what_a_build_needs_builds_before_any_drain(facts, change, builders):
    seen = {"receipts": receipts(plan(gpufabric_components="deepep"))}
    new = {"gpufabric_components": "deepep", "deepep_cpu_timeout": 7, **change}
    now, drained = (
        plan_fleet(
            {
                name: observation(own, seen, gpufabric_allow_busy=idle, **new)
                for name, own in (("a", BUSY), ("b", facts))
            }
        )
        for idle in (False, True)
    )
    first = {
        name: held_back(instructions_for(drained[name], Resolver()), True, buildable_now(now[name])) for name in now
    }
    assert [name for name in first if first[name]["supplies"]] == builders
    assert not any(one["steps"] for one in first.values())
