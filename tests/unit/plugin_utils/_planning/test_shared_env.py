from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import observation, problems

BUSY = {"busy": {"state": True, "reasons": ["a job"]}}


def fleet(busy="", seen=None, **settings):
    def node(name):
        facts = {"python.shared": "nfs:/env", "os.hostname": name, **(BUSY if name in busy else {})}
        return observation(facts, seen, **{"gpufabric_components": "deepep", **settings})

    return plan_fleet({name: node(name) for name in "abc"})


def release():
    return fleet()["a"].node.steps["deepep"].release


def deepep(plans):
    return [(plan.decisions["deepep"].state, plan.decisions["deepep"].alone) for plan in plans.values()]


def builders(plans):
    return [name for name, plan in plans.items() for supply in plan.supplies if supply.component == "deepep"]


def test_idle_nodes_switch_together():
    assert deepep(fleet()) == [("pending", False)] * 3


def test_beside_a_busy_node_one_builds_and_the_idle_ones_switch_alone():
    plans = fleet(busy="a")
    assert (deepep(plans), builders(plans)) == ([("deferred", True), ("pending", True), ("pending", True)], ["b"])


def test_a_release_that_is_there_needs_no_build():
    plans = fleet(busy="ab", seen={"releases": {release(): True}})
    assert (deepep(plans)[2], builders(plans)) == (("pending", True), [])


def test_a_release_that_would_be_replaced_in_place_waits_for_all_and_names_them():
    for plans in (fleet("ab", {"releases": {release(): False}}), fleet("ab", gpufabric_rebuild="deepep")):
        waiting = plans["c"].decisions["deepep"].deferral
        assert waiting.summary == "the node is idle, and deepep waits for the others that share its environment"
        assert waiting.evidence.startswith("it waits for a,b")


def test_a_rollout_is_refused_only_for_what_no_node_can_have_alone():
    assert problems(fleet(gpufabric_rollout="1")["a"]) == {}
    refused = fleet(gpufabric_rollout="1", gpufabric_rebuild="deepep")["a"]
    assert (problems(refused), refused.runnable) == ({"shared_environment_conflict": "error"}, [])
