"""The job environment, as a login sees it."""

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
