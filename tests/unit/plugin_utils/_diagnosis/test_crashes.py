"""A check that crashes is a bug of ours: its result is unknown, and no node is blamed."""

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._checks import kernel
from ansible_collections.gpufabric.stack.plugins.module_utils._components.deepep import checks as deepep
from ansible_collections.gpufabric.stack.plugins.plugin_utils._diagnosis import diagnose, imex, member
from support.fleet import observation
from support.gpu_diagnosis import report_of


def fleet(**settings):
    return report_of({name: observation(gpufabric_components="none", **settings) for name in "ab"})


@pytest.fixture
def crash(monkeypatch):
    def bug(*_arguments):
        raise KeyError("a_wrong_key")

    return lambda module, name: monkeypatch.setattr(module, name, bug)


def crashed_checks(host):
    found = [finding for finding in host["findings"] if finding["id"] == "check_crashed"]
    for finding in found:
        assert "bug in gpufabric" in finding["summary"]
        assert "KeyError('a_wrong_key') at test_crashes.py:" in finding["evidence"]
    return {finding["summary"].split()[2]: finding["severity"] for finding in found}


@pytest.mark.parametrize(
    ("module", "name", "checks"),
    [
        (kernel, "_small_memlock", {"ssh_memlock": "warning", "container_memlock": "warning"}),
        (deepep, "_links_nvshmem", {"nvshmem_fails_on_roce": "warning", "deepep_wheel_unproven": "info"}),
        (diagnose, "expectations", {"expectation_failed": "warning"}),
        (imex, "_domains", {"imex_peers_differ": "warning", "nvlink_clique_differs": "warning"}),
        (member, "profile", {"drift_hardware": "warning", "drift_software": "info", "mixed_versions": "warning"}),
    ],
)
def test_a_crash_is_named_on_each_node_and_fails_none(crash, module, name, checks):
    crash(module, name)
    report = fleet()
    assert report["counts"] == {"degraded": 2}
    assert [crashed_checks(host) for host in report["hosts"].values()] == [checks, checks]


def test_the_other_checks_still_run(crash):
    crash(kernel, "_small_memlock")
    assert fleet(gpufabric_expect_gpus=8)["hosts"]["a"]["findings"][0]["id"] == "expected_gpus"


def test_the_crash_of_a_waived_check_is_shown_and_does_not_count(crash):
    crash(deepep, "_links_nvshmem")
    host = fleet(gpufabric_waive={"nvshmem_fails_on_roce": "no RoCE here"})["hosts"]["a"]
    assert (host["status"], crashed_checks(host)["nvshmem_fails_on_roce"]) == ("ready", "info")
