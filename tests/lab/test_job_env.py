"""The job environment, as a login sees it."""

import pytest
from support.lab.building import PYTHON
from support.lab.machines import BUSY_PAIR

MAPPING = "NVSHMEM_ENABLE_NIC_PE_MAPPING"
JOB_ENV = {"gpufabric_components": "job_env"}


def nvshmem_variables(node):
    lines = node.run("sh", "-lc", "env", user="alice").stdout.splitlines()
    return {line for line in lines if line.startswith("NVSHMEM_")}


def test_a_busy_node_loses_the_nic_mapping_of_the_first_release(lab):
    node = lab.add("gpu01", BUSY_PAIR)
    lab.play("site.yml", settings={**JOB_ENV, "job_env_variables": {MAPPING: "1"}}).succeeded()  # the same receipt
    node.run("rm", "/opt/gpufabric/applied.json")  # which that release did not keep
    assert f"{MAPPING}=1" in nvshmem_variables(node)

    before = lab.play("verify.yml", settings=JOB_ENV)
    assert (before.status(node), "nvshmem_one_nic" in before.findings(node)) == ("degraded", True)

    after = lab.play("site.yml", settings=JOB_ENV).succeeded()
    assert "nvshmem_one_nic" not in after.findings(node)
    assert nvshmem_variables(node) == {"NVSHMEM_HCA_LIST=mlx5_0:1,mlx5_1:1"}


@pytest.mark.thorough
def test_real_gloo_spans_nodes_whose_names_are_loopback(lab):
    nodes = [lab.add(name, toolkit=False, torch=True) for name in ("gpu01", "gpu02")]
    for node in nodes:
        others = [line for line in node.run("cat", "/etc/hosts").stdout.splitlines() if node.name not in line]
        node.write("/etc/hosts", "\n".join([*others, f"127.0.1.1 {node.name}", ""]))
    gloo = {"gpufabric_python": PYTHON, "gpufabric_prove_tests": "gloo", "gpufabric_prove_ranks_per_node": 1}

    def spans():
        run = lab.play("playbooks/prove.yml", settings={**gloo, "gpufabric_prove_timeout": 40})
        return any(proof["ok"] and len(proof["hosts"]) == 2 for proof in run.report["proofs"])

    assert not spans()
    applied = lab.play("site.yml", settings={**JOB_ENV, "gpufabric_prove_tests": "none"}).succeeded()
    assert [(applied.status(node), list(applied.findings(node))) for node in nodes] == [("ready", [])] * 2
    assert nodes[0].run("sh", "-lc", "echo $GLOO_SOCKET_IFNAME", user="alice").stdout.strip() == "lab0"
    assert spans()
