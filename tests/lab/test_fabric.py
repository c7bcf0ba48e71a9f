"""The fabric test on virtual machines, with Soft-RoCE and the real ib_write_bw."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.lab.machines import BUSY_PAIR, SINGLE_H200
from support.lab.soft_roce import add_soft_roce, dropping_rdma_traffic

SETTINGS = {"gpufabric_fabric_seconds": 2, "gpufabric_fabric_timeout": 60}


@pytest.fixture(scope="module")
def nodes(module_lab):
    """Three are the fewest among which one can be blamed. Each has another device name and GID index."""
    nodes = [module_lab.add(f"vm{number}", SINGLE_H200, toolkit=False, vm=True) for number in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(add_soft_roce, nodes, ("rxe0", "rxe1", "rxe2"), range(3)))
    return nodes


def play(lab, *arguments, **settings):
    return lab.start_play("playbooks/fabric.yml", *arguments, settings={**SETTINGS, **settings})


def leftovers(node):
    return node.run("sh", "-c", "pgrep -a 'ib_write_bw|timeout|python'; ls /run | grep gpufabric", check=False).stdout


def ways(run, ok):
    return {(pair["client"], pair["server"]) for pair in run.report["fabric"]["pairs"] if pair["ok"] == ok}


def blamed(run):
    found = {host: {name for name in run.findings(host) if name.startswith("fabric_")} for host in run.report["hosts"]}
    return {host: names for host, names in found.items() if names}


def gid_indexes(run):
    return {host["facts"]["rdma"]["ports"][0]["gid_index"] for host in run.report["hosts"].values()}


@pytest.mark.thorough
def test_soft_roce_passes_with_different_gid_indexes(module_lab, nodes):
    run = play(module_lab).wait().succeeded()

    assert len(gid_indexes(run)) == 3
    assert (ways(run, True), ways(run, False), blamed(run)) == (
        {("vm0", "vm1"), ("vm1", "vm2"), ("vm2", "vm0")},
        set(),
        {},
    )
    for pair in run.report["fabric"]["pairs"]:
        assert pair["gbps"] > 0
        assert (pair["memory"], pair["client_port"]) == ("host", f"rxe{pair['client'][-1]}:1")
    assert any("host memory was used" in text for text in run.report["hosts"]["vm0"]["not_tested"])


@pytest.mark.thorough
def test_the_node_whose_traffic_is_dropped_is_named_and_no_other(module_lab, nodes):
    with dropping_rdma_traffic(nodes[1]):
        run = play(module_lab).wait()

    assert blamed(run) == {"vm1": {"fabric_port_dead"}}, run.output
    assert "rxe1:1 from vm0 rxe0:1" in run.finding("vm1", "fabric_port_dead")
    assert (run.rc, [run.status(node) == "failed" for node in nodes]) == (2, [False, True, False])
    assert ways(run, True) == {("vm0", "vm2"), ("vm2", "vm0")}
    assert len(gid_indexes(run)) == 3
    assert [leftovers(node) for node in nodes] == ["", "", ""]


@pytest.mark.thorough
def test_check_mode_starts_nothing(module_lab, nodes):
    run = play(module_lab, "--check").wait().succeeded()
    assert run.report["fabric"] == {"rounds": 0, "median_gbps": None, "pairs": []}
    assert run.modules["vm0"] == ["observe", "prove_batch", "verify"]


@pytest.mark.thorough
def test_one_fork_and_a_node_that_becomes_busy(module_lab, nodes):
    running = play(module_lab, "--forks=1")
    running.until(lambda: "Choose the node's tests" in running.output)
    nodes[1].set_machine(BUSY_PAIR)
    run = running.wait()
    nodes[1].set_machine(SINGLE_H200)

    assert "4242" in run.finding("vm1", "deferred")
    assert (ways(run, True), ways(run, False), blamed(run)) == ({("vm0", "vm2"), ("vm2", "vm0")}, set(), {})


@pytest.mark.thorough
def test_a_killed_controller_leaves_nothing_behind(module_lab, nodes):
    running = play(module_lab, gpufabric_fabric_timeout=8)
    running.until(lambda: "Start the test rdma" in running.output)
    running.kill()
    assert "ib_write_bw" in leftovers(nodes[1])
    nodes[1].run("sleep", 3 * 8 + (2 + 8) + 5)
    assert [leftovers(node) for node in nodes] == ["", "", ""]
