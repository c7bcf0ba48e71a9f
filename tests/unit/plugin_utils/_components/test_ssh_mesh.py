import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh.roster import active
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.ssh_mesh.rosters import (
    fleet_roster,
    merged,
    stored_roster,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import observation, plan

NAMES = st.sets(st.sampled_from("abcde"))
MESH = {"gpufabric_components": "ssh_mesh"}


def run(rosters, present, removed=()):
    """One run's effect on the rosters of the nodes in it."""
    fleet = fleet_roster(
        [(rosters.get(name, {}), 1) for name in present], {name: {"key": name} for name in present}, set(removed)
    )
    rosters.update({name: merged(rosters.get(name, {}), fleet) for name in present})


@given(st.lists(NAMES, max_size=6))
def test_no_partial_run_drops_anybody_and_a_whole_one_unites_all(runs):
    rosters = {}
    for present in runs:
        before = {name: set(roster) for name, roster in rosters.items()}
        run(rosters, present)
        assert all(set(active(rosters[name])) >= members for name, members in before.items())
    run(rosters, set("abcde"))
    settled = dict(rosters)
    assert all(roster == rosters["a"] and len(roster) == 5 for roster in rosters.values())
    run(rosters, {"a", "c"})
    assert rosters == settled


def test_a_removal_reaches_a_node_that_was_down_and_is_not_undone_by_it():
    rosters = {}
    run(rosters, "abcd")
    run(rosters, "ab", removed="d")
    run(rosters, "abc")
    assert [sorted(active(rosters[name])) for name in "abc"] == [["a", "b", "c"]] * 3


def test_one_node_cannot_plant_or_evict_a_member():
    rosters = {}
    run(rosters, "abcd")
    rosters["a"] = {**rosters["a"], "intruder": {"key": "x", "serial": 9}, "d": {"removed": True, "serial": 9}}
    run(rosters, "abc")
    assert sorted(active(rosters["b"])) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    "garbled",
    [
        {"ssh_mesh.keys.user_key": "ssh-ed25519 " + "A" * 68 + "\nssh-rsa intruder"},
        {"ssh_mesh.address": "*"},
        {"ssh_mesh.user": "a b"},
    ],
)
def test_a_garbled_member_reaches_no_other_node(garbled):
    resolver = Resolver()
    plans = plan_fleet({"good": observation(**MESH), "bad": observation(garbled, **MESH)}, resolver=resolver)
    assert list(stored_roster(resolver.documents, plans["good"].node.steps["ssh_mesh"].inputs["roster"])) == ["good"]
    assert plans["bad"].decisions["ssh_mesh"].state == "refused"


def test_a_schedulers_node_gets_no_mesh_unless_asked():
    assert "ssh_mesh" not in plan({"scheduler": "slurm"}).decisions
    assert "ssh_mesh" in plan({"scheduler": "slurm"}, ssh_mesh_user="ops").runnable


@pytest.mark.parametrize("components", ["auto", "ssh_mesh"])
def test_a_slice_leaves_the_mesh_alone(components):
    assert plan(gpufabric_sliced=True, gpufabric_components=components).decisions["ssh_mesh"].state == "left_out"
