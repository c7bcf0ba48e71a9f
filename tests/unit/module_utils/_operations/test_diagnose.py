import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations import diagnose
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.criteria import node_criteria
from support.fleet import observation
from support.gpu_diagnosis import report_of
from support.gpu_faults import probe

LOST = {"lost_gpus": [{"pci": "0000:2a:00.0", "reason": "it fell off the bus"}]}


def alone(node, probes=None):
    return diagnose.diagnose_node(node["observation"], probes, node_criteria(node["settings"], {}), 0)


def test_it_loads_with_the_standard_library_alone():
    program = "import plugins.module_utils._operations.diagnose"
    answer = subprocess.run(
        [sys.executable, "-BESc", program], cwd=Path(__file__).parents[4], capture_output=True, check=False
    )
    assert (answer.returncode, answer.stderr) == (0, b"")


def test_a_healthy_node_that_was_not_probed_is_ready():
    assert alone(observation()) == {"status": "ready", "findings": [], "hidden": [], "waived": []}


def test_a_lost_gpu_hides_the_short_count_and_no_waiver_takes_it_away():
    node = observation(
        LOST, gpufabric_components="none", gpufabric_expect_gpus=2, gpufabric_waive={"gpu_lost": "known"}
    )
    found, reported = alone(node), report_of({"a": node})["hosts"]["a"]
    assert (found["status"], [finding["id"] for finding in found["findings"]]) == ("failed", ["gpu_lost"])
    assert [(finding["id"], finding["cause"]) for finding in found["hidden"]] == [("expected_gpus", "gpu_lost")]
    assert found == {key: reported[key] for key in found}


@pytest.mark.parametrize("judge", ["judge_gpus", "judge_peers"])
def test_a_crash_in_judging_the_gpus_is_unknown(monkeypatch, judge):
    monkeypatch.delattr(diagnose, judge)
    found = alone(observation(), {"peers": probe()})
    assert (found["status"], [finding["id"] for finding in found["findings"]]) == ("degraded", ["check_crashed"])
