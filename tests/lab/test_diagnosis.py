"""verify.yml and fabric.yml on a fleet that gpufabric did not install."""

from dataclasses import replace

from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import collect
from support.lab.machines import BUSY_PAIR, H100_PAIR

NARROW = replace(H100_PAIR, gpus=(H100_PAIR.gpus[0], replace(H100_PAIR.gpus[1], pcie_width=8)))


def test_the_faulty_node_and_its_line_are_named(lab):
    nodes = [lab.add(f"gpu0{number}") for number in (1, 2)]
    settings = {"gpufabric_report_dir": lab.folder / "reports", "gpufabric_expect": "length(gpus) == `2`"}
    assert lab.play("playbooks/verify.yml", settings=settings).succeeded().report["counts"] == {"ready": 2}

    nodes[1].set_machine(NARROW)
    result = lab.play("playbooks/verify.yml", settings=settings)
    assert result.report["counts"] == {"degraded": 1, "ready": 1}
    assert "0000:2a:00.0/current_link_width" in result.finding("gpu02", "pcie_link_narrow")
    assert "gpu02: status: ready -> degraded" in result.output
    assert "pcie_link_narrow" in (result.report_dir / "report.html").read_text()
    assert not nodes[1].exists("/opt/gpufabric")

    lab.play("playbooks/snapshot.yml", nodes=["gpu02"], settings=settings).succeeded()
    saved, live = collect(sysroot=str(result.report_dir / "snapshots/gpu02")), result.report["hosts"]["gpu02"]["facts"]
    assert saved["rdma"] == live["rdma"]
    assert [gpu["pci"] for gpu in saved["gpus"]] == [gpu["pci"] for gpu in live["gpus"]]

    refused = lab.play("playbooks/verify.yml", settings={"gpufabric_expect": ["length(gpus) == 2"]})
    assert "backticks" in refused.finding("gpu01", "bad_setting")
    assert refused.modules == {"gpu01": [], "gpu02": []}


def test_the_fabric_test_leaves_out_a_busy_node_and_one_without_perftest(lab):
    bare, busy = lab.add("gpu01", toolkit=False), lab.add("gpu02", BUSY_PAIR, toolkit=False)
    result = lab.play("playbooks/fabric.yml")
    assert (result.findings(bare), result.status(busy)) == ({"fabric_no_perftest"}, "deferred")
    assert (result.report["mode"], result.report["fabric"]["pairs"], result.changed) == ("fabric", [], 0)
