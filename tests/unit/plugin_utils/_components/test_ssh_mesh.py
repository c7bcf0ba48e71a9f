import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh.files import hostfile
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh.logins import NOT_INCLUDED
from ansible_collections.gpufabric.stack.plugins.module_utils._components.ssh_mesh.roster import active
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.ssh_mesh.logins import judge_logins
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.ssh_mesh.rosters import (
    fleet_roster,
    merged,
    store_roster,
    stored_roster,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import observation, plan, problems, receipts, text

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


def planned_roster(planned, resolver):
    return stored_roster(resolver.documents, planned.node.steps["ssh_mesh"].inputs["roster"])


def mesh_of(resolver, *names, **settings):
    plans = plan_fleet({name: observation(**MESH, **settings) for name in names}, resolver=resolver)
    return plans[names[0]]


def plan_holding(roster, resolver, seen=None, **settings):
    held = {"ssh_mesh.roster_digest": store_roster(resolver.documents, roster)}
    return plan_fleet({"gpu01": observation(held, seen, **MESH, **settings)}, resolver=resolver)["gpu01"]


@pytest.mark.parametrize(
    "names", ["gpu[03-04]", "gpu[03,04]", "gpu03, gpu04", "gpu03 gpu04", ["gpu[03:04]"], ["gpu03", "gpu04"]]
)
def test_ranges_of_members_are_removed(names):
    resolver = Resolver()
    before = planned_roster(mesh_of(resolver, "gpu01", "gpu02", "gpu03", "gpu04"), resolver)
    planned = plan_holding(before, resolver, ssh_mesh_remove=names)
    after = planned_roster(planned, resolver)
    assert sorted(active(after)) == ["gpu01", "gpu02"]
    assert "mesh_member_unknown" not in problems(planned) | problems(
        plan_holding(after, resolver, ssh_mesh_remove=names)
    )


def test_a_name_to_remove_that_was_never_a_member_warns():
    planned = plan(ssh_mesh_remove="gpu[3-4]", **MESH)
    assert problems(planned)["mesh_member_unknown"] == "warning"
    assert "gpu[3-4]" in text(planned)
    assert "ssh_mesh" in planned.runnable


@pytest.mark.parametrize("names", ["gpu[03-", "gpu[04-03]", "gpu[0-999999999]"])
def test_a_bad_range_to_remove_is_refused_by_name(names):
    planned = plan(ssh_mesh_remove=names, **MESH)
    assert not planned.runnable
    assert "ssh_mesh_remove" in text(planned)


@pytest.mark.parametrize(("settings", "slots"), [({"slots": 0}, 0), ({"slots": 7}, 7), ({}, 1)])
def test_slots_are_kept_and_default_to_the_gpus(settings, slots):
    resolver = Resolver()
    assert hostfile(planned_roster(mesh_of(resolver, "gpu01", **settings), resolver)) == f"gpu01 slots={slots}\n"


def test_one_runs_receipt_does_not_vouch_for_another_runs_members():
    resolver = Resolver()
    both = planned_roster(mesh_of(resolver, "gpu01", "gpu02"), resolver)
    removal = plan_holding(both, resolver, ssh_mesh_remove="gpu02")
    for held, state in ((both, "pending"), (planned_roster(removal, resolver), "current")):
        again = plan_holding(held, resolver, {"receipts": receipts(removal)}, ssh_mesh_remove="gpu02")
        assert again.decisions["ssh_mesh"].state == state


def test_a_missing_include_has_its_own_remedy():
    [finding] = judge_logins(None, {"gpu02": 22345}, {"gpu02": {"error": NOT_INCLUDED}}).findings
    assert "Include /etc/ssh/ssh_config.d/*.conf" in finding.remedy
