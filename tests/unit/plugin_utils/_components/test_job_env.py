"""What the libraries do with the variables that jobs get."""

import subprocess
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.observe import observe_job_env
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.scripts import environment_text
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import collect
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.step import digest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import observation
from support.gpu_diagnosis import report_of, unforked
from support.lab.machine import Port
from support.lab.machines import H100_NVSWITCH, H100_TWO_A_SWITCH
from support.lab.tree import write_tree
from support.nic_choice import deepep_nics

VERSIONS = [(3, minor) for minor in range(3, 9)]
OWN = [f"mlx5_{number}" for number in range(8)]
MAPPING = "NVSHMEM_ENABLE_NIC_PE_MAPPING"
ENV_SH = "opt/gpufabric/env.sh"
STORAGE = Port("mlx5_10", "0000:17:00.0", near_gpu=0, rate_gbps=100)
PROLOG = {"etc/slurm/slurm.conf": "TaskProlog=/opt/gpufabric/libexec/slurm-task-prolog\n"}
PYXIS = {
    "etc/slurm/plugstack.conf": "include /etc/slurm/plugstack.conf.d/*\n",
    "etc/slurm/plugstack.conf.d/pyxis.conf": "required /usr/local/lib/slurm/spank_pyxis.so\n",
}


@pytest.fixture
def in_this_process():
    with unforked():
        yield


@pytest.fixture
def observe(tmp_path, in_this_process):
    def look(machine=H100_NVSWITCH, files=None, facts=None, **settings):
        write_tree(machine, tmp_path)
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        read = collect(sysroot=str(tmp_path))
        taken = {key: read[key] for key in ("gpus", "rdma", "host_health")}
        seen = {"job_env": observe_job_env(Sysroot(str(tmp_path)), "/opt/gpufabric")}
        return observation({**taken, **(facts or {})}, seen, **{"gpufabric_components": "job_env", **settings})

    return look


def step(node):
    return plan_fleet({"node": node})["node"].decisions["job_env"].step


def login(variables, home, inherited=None):
    """The environment of a shell that has read env.sh."""
    argv = ["sh", "-euc", f"{environment_text(variables, {})}env"]
    output = subprocess.check_output(argv, env={"HOME": str(home), "PATH": "/usr/bin:/bin", **(inherited or {})})
    return dict(line.split("=", 1) for line in output.decode().splitlines())


def job(node, home, inherited=None):
    return login(step(node).inputs["variables"], home, inherited)


def verified(node):
    return report_of({"node": node})["hosts"]["node"]


def findings(node):
    return {finding["id"]: finding["evidence"] for finding in verified(node)["findings"]}


def with_deepep(nvshmem):
    found = {"extension": "/opt/env/deep_ep_cpp.so", "generation": 1, "cubins": [90], "ptx": [], "nvshmem": None}
    return {"python.deepep": found, "python.nvshmem.version": nvshmem}


@pytest.mark.parametrize("low_latency", [False, True])
def test_each_of_eight_gpus_uses_the_rail_beside_it(observe, tmp_path, low_latency):
    env = job(observe(replace(H100_NVSWITCH, ports=(STORAGE, *H100_NVSWITCH.ports))), tmp_path)
    assert [deepep_nics(tmp_path, env, version, low_latency) for version in VERSIONS] == [OWN] * len(VERSIONS)
    assert "NVSHMEM_NETDEVS_POLICY" not in env
    assert deepep_nics(tmp_path, {}, (3, 4), low_latency)[0] == STORAGE.device  # what the list is for


def test_the_mapping_would_send_the_normal_kernels_through_one_nic(observe, tmp_path):
    env = {**job(observe(), tmp_path), MAPPING: "1"}
    assert deepep_nics(tmp_path, env, (3, 4), low_latency=False) == ["mlx5_0"] * 8


@pytest.mark.parametrize("version", VERSIONS)
def test_gpus_that_share_a_switch_get_a_nic_each_or_the_node_says_why_not(observe, tmp_path, version):
    node = observe(H100_TWO_A_SWITCH, facts=with_deepep("{}.{}.0".format(*version)))
    env = job(node, tmp_path)
    assert sorted(deepep_nics(tmp_path, env, version, low_latency=True)) == OWN
    normal = deepep_nics(tmp_path, env, version, low_latency=False)
    assert [OWN.index(nic) // 2 for nic in normal] == [gpu // 2 for gpu in range(8)]
    assert len(set(normal)) == (8 if version >= (3, 7) else 4)
    warned = findings(node).get("nvshmem_nics_shared", "")
    assert ("GPUs 2, 3 are equally near to mlx5_2:1, mlx5_3:1" in warned) == (len(set(normal)) < 8)


@pytest.mark.parametrize("links", [True, False])
def test_v2_shares_nics_only_through_its_legacy_kernels(observe, links):
    facts = with_deepep("3.4.5")
    facts["python.deepep"].update(generation=2, links_nvshmem=links)
    assert ("nvshmem_nics_shared" in findings(observe(H100_TWO_A_SWITCH, facts=facts))) == links


def test_two_gpus_on_one_nic_have_no_better_choice(observe, tmp_path):
    node = observe(replace(H100_TWO_A_SWITCH, ports=H100_TWO_A_SWITCH.ports[::2]), facts=with_deepep("3.4.5"))
    assert ("nvshmem_nics_shared" in findings(node), "NVSHMEM_NETDEVS_POLICY" in job(node, tmp_path)) == (False, False)


@pytest.mark.parametrize("rails", [{"link_layer": "Ethernet"}, {"rate_gbps": 200}])
def test_a_fast_storage_port_does_not_take_the_place_of_eight_rails(observe, tmp_path, rails):
    ports = (replace(STORAGE, rate_gbps=400), *(replace(port, **rails) for port in H100_NVSWITCH.ports))
    env = job(observe(replace(H100_NVSWITCH, ports=ports)), tmp_path)
    assert env["NCCL_IB_HCA"] == "=" + ",".join(f"{name}:1" for name in OWN)
    assert deepep_nics(tmp_path, env, (3, 4), low_latency=False) == OWN


def test_a_node_with_the_mapping_is_not_ready_and_loses_it_even_while_busy(observe, tmp_path):
    inputs = step(observe()).inputs
    earlier = {**inputs["variables"], MAPPING: "1"}
    receipt = {"digest": digest([1, {**inputs, "variables": earlier}]), "version": "", "commits": {}, "broken": None}
    for components in ("none", "job_env"):
        node = observe(files={ENV_SH: environment_text(earlier, {})}, gpufabric_components=components)
        node["observation"]["receipts"] = {"job_env": receipt}
        assert verified(node)["status"] == "degraded"
        assert findings(node)["nvshmem_one_nic"] == f"/{ENV_SH} has {MAPPING}=1"
    node["observation"]["facts"]["busy"] = {"state": True, "reasons": ["a job"]}
    assert plan_fleet({"node": node})["node"].runnable == ["job_env"]
    assert MAPPING not in job(node, tmp_path, inherited=login(earlier, tmp_path))
    assert "nvshmem_one_nic" not in findings(observe(files={ENV_SH: environment_text(inputs["variables"], {})}))


def test_the_mapping_stays_for_a_user_who_asks_for_it(observe, tmp_path):
    assert job(observe(), tmp_path, {MAPPING: "1"})[MAPPING] == "1"
    node = observe(files={ENV_SH: environment_text({MAPPING: "1"}, {})}, job_env_variables={MAPPING: 1})
    assert (job(node, tmp_path)[MAPPING], "nvshmem_one_nic" in findings(node)) == ("1", False)


def test_the_systems_own_mapping_matters_only_with_deepep(observe):
    files = {"etc/environment": f"{MAPPING}=1\n"}
    assert "nvshmem_one_nic" not in findings(observe(files=files))
    assert "/etc/environment" in findings(observe(files=files, facts=with_deepep("3.4.5")))["nvshmem_one_nic"]


@pytest.mark.parametrize("line", ["NVSHMEM_HCA_LIST=mlx5_1:1", "NVSHMEM_HCA_PE_MAPPING=mlx5_1:1:8"])
def test_nvshmems_own_file_wins(observe, tmp_path, line):
    assert "NVSHMEM_HCA_LIST" not in job(observe(files={".nvshmem.conf": line}), tmp_path)


@pytest.mark.parametrize(("value", "wrong"), [("mlx5", True), ("=mlx5_0:1", True), ("mlx5_0,mlx5_1:1", False)])
def test_nvshmems_list_takes_whole_names_and_no_equals_sign(observe, value, wrong):
    assert ("hca_list_wrong" in findings(observe(files={"etc/environment": f"NVSHMEM_HCA_LIST={value}"}))) == wrong


@pytest.mark.parametrize(
    ("files", "warned"),
    [
        ({**PROLOG, **PYXIS}, True),
        (PROLOG, False),
        (PYXIS, False),
        ({**PYXIS, "etc/slurm/slurm.conf": "#" + PROLOG["etc/slurm/slurm.conf"]}, False),
        ({**PROLOG, **PYXIS, "etc/enroot/mounts.d/50.fstab": "/opt/gpufabric/libexec /opt/gpufabric/libexec"}, False),
    ],
)
def test_a_task_prolog_for_every_job_fails_in_containers(observe, files, warned):
    assert ("task_prolog_in_containers" in findings(observe(files=files))) == warned
