from dataclasses import replace

from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report, statistics
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from support.fleet import inspection, observation, probed, received_probes

PROBED = probed()
LOST = {"lost_gpus": [{"pci": "0000:2a:00.0", "reason": "off the bus \x1b[2J"}]}


def report(observations, mode="apply", **records):
    everyone = {name: replace(PROBED, **records) for name in observations}
    return build_report(plan_fleet(observations, applying=False), everyone, mode, "2026-01-01T00:00:00+00:00")


def test_the_summary_groups_like_nodes_and_puts_problems_first():
    fleet = {f"gpu{n:02}": observation(LOST if n > 7 else None, gpufabric_components="none") for n in range(1, 10)}
    lines = summarize(report(fleet))
    assert lines[6].startswith("gpu[01-09]: /opt/env/bin/python (Python 3.12.3), torch 2.14.1+cu130, CUDA toolkit 13.0")
    assert lines[:4] == [
        "NOT OK (apply): 2 failed, 7 ready",
        "",
        "ERROR gpu[08-09]: the driver has lost the GPU at 0000:2a:00.0 [gpu_lost]",
        "  found: off the bus  [2J",
    ]
    assert "ready       gpu[01-07]" in lines
    assert lines[-1].startswith("Not tested on gpu[01-09]")
    assert statistics(report(fleet))["hosts"] == {"failed": "gpu[08-09]", "ready": "gpu[01-07]"}


def test_the_early_report_is_never_ok():
    assert not report({"a": observation(gpufabric_components="none")}, "early")["ok"]


def test_what_is_still_pending_after_an_apply_is_a_failure():
    fleet = {"a": observation(gpufabric_components="rdma")}
    assert [report(fleet, mode)["hosts"]["a"]["status"] for mode in ("apply", "verify")] == ["failed", "degraded"]
    assert not report(fleet, "verify", fail_on=["degraded"])["ok"]


def test_a_node_that_was_never_probed_was_lost():
    assert report({"a": observation()}, probes=None)["hosts"]["a"]["status"] == "unreachable"


def test_a_garbled_node_does_not_spoil_the_report():
    fleet = {"a": observation(gpufabric_components="none"), "b": inspection({}, ["{{ 7 * 7 }}"])}
    assert report(fleet)["counts"] == {"failed": 1, "ready": 1}
    assert report(fleet, probes=received_probes({"peers": 5}))["counts"] == {"failed": 2}
