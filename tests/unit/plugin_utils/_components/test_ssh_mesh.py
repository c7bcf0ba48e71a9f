import subprocess

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.files import (
    environment_text,
    prolog_text,
)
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
from support.fleet import observation, plan, problems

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


def port(device, rate=400, gid=3, **more):
    usual = {"port": 1, "active": True, "management": False, "driver": "mlx5_core", "link_layer": "Ethernet"}
    return {**usual, "device": device, "rate_gbps": rate, "gid_index": gid, **more}


def test_the_hca_list_has_the_nodes_own_data_ports_and_the_gid_only_when_asked():
    def planned(ports, **settings):
        return plan({"rdma.ports": ports}, gpufabric_components="job_env", **settings)

    ports = [port("mlx5_0"), port("mlx5_1", rate=100), port("mlx5_2", active=False), port("mlx5_3")]
    variables = planned(ports).node.steps["job_env"].inputs["variables"]
    assert (variables["NCCL_IB_HCA"], variables["NCCL_IB_GID_INDEX"]) == ("=mlx5_0:1,mlx5_3:1", None)
    assert planned(ports, job_env_gid_index="yes").node.steps["job_env"].inputs["variables"]["NCCL_IB_GID_INDEX"] == "3"
    assert problems(planned([*ports, port("mlx5_4", gid=5)], job_env_gid_index=True)) == {
        "gid_index_differs": "warning"
    }
    assert problems(plan({"job_env.slurmd_memlock": "8388608"}, gpufabric_components="job_env")) == {
        "slurmd_memlock": "warning"
    }


def sourced(home, variables, paths=None, **inherited):
    (home / "env.sh").write_text(environment_text(variables, paths or {}))
    (home / "prolog").write_text(prolog_text(str(home / "env.sh"), [*variables, *(paths or {})]))
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", **inherited}
    output = subprocess.run(["sh", "-eu", home / "prolog"], env=env, capture_output=True, text=True, check=True).stdout
    return dict(
        line.removeprefix("export ").split("=", 1) for line in output.splitlines() if line.startswith("export ")
    )


def test_the_users_values_win_but_another_nodes_do_not(tmp_path):
    ours = {"CUDA_HOME": "/a b/$(x)'", "NCCL_IB_HCA": "=mlx5_1:1", "NCCL_IB_GID_INDEX": None}
    assert sourced(tmp_path, ours)["CUDA_HOME"] == "/a b/$(x)'"
    assert sourced(tmp_path, ours, CUDA_HOME="/mine")["CUDA_HOME"] == "/mine"
    here = sourced(tmp_path, ours, **sourced(tmp_path, {"NCCL_IB_HCA": "=mlx5_7:1", "NCCL_IB_GID_INDEX": "5"}))
    assert (here["NCCL_IB_HCA"], "NCCL_IB_GID_INDEX" in here) == ("=mlx5_1:1", False)
    (tmp_path / ".nccl.conf").write_text("NCCL_IB_HCA=mlx5\r\n")
    assert "NCCL_IB_HCA" not in sourced(tmp_path, ours)


@pytest.mark.parametrize(("before", "after"), [("", "/ours"), ("/mine", "/mine:/ours"), ("/ours:/mine", "/ours:/mine")])
def test_a_path_is_added_once_and_never_the_current_folder(tmp_path, before, after):
    assert sourced(tmp_path, {}, {"SEARCH": ["/ours"]}, SEARCH=before)["SEARCH"] == after
