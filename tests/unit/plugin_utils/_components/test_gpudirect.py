import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import driver_options
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.reboots import (
    due_for_reboot,
)
from support.fleet import plan, problems, text

PORTS = {"rdma.ports": [{"device": "mlx5_0", "active": True, "management": False}]}
NOT_LIVE = {"driver.ibgda_options": False, "driver.params": {"EnableStreamMemOPs": "0", "RegistryDwords": ""}}
GPUDIRECT = {"gpufabric_components": "gpudirect"}


def option(source, value, name=driver_options.DWORDS):
    return {"source": source, "name": name, "value": value}


OURS = [
    option(driver_options.OUR_FILE, "1", driver_options.STREAM_OPS),
    option(driver_options.OUR_FILE, "PeerMappingOverride=1;"),
]


@pytest.mark.parametrize(
    ("facts", "path"),
    [
        ({}, "dmabuf"),
        ({"kernel.peer_modules": ["nvidia_peermem"], "kernel.peer_memory_api": False}, "dmabuf"),
        ({"kernel.peer_modules": ["nvidia_peermem", "nv_peer_mem"], "kernel.peer_memory_api": True}, "nvidia_peermem"),
        ({"kernel.peer_modules": ["nvidia_peermem"], "kernel.loaded": ["nv_peer_mem"]}, "nv_peer_mem"),
        ({"driver.flavor": "proprietary"}, "none"),
        ({"os.kernel": "5.4.0-200-generic"}, "none"),
    ],
)
def test_the_gpudirect_path(facts, path):
    planned = plan({**PORTS, **facts}, **GPUDIRECT)
    assert planned.decisions["gpudirect"].step.version == path
    assert problems(planned) == ({"gpudirect_unavailable": "warning"} if path == "none" else {})


def test_the_options_are_set_only_when_asked_and_then_follow_the_users():
    def options(configured, **settings):
        return (
            plan({"kernel.driver_options": configured}, **GPUDIRECT, **settings)
            .node.steps["gpudirect"]
            .inputs["options"]
        )

    theirs = [option("/etc/modprobe.d/site.conf", "RmA=1")]
    wanted = 'options nvidia NVreg_EnableStreamMemOPs=1 NVreg_RegistryDwords="RmA=1;PeerMappingOverride=1;"\n'
    assert [options(theirs), options(theirs, gpudirect_ibgda="true"), options(theirs + OURS)] == [None, wanted, wanted]
    assert options(theirs + OURS, gpudirect_ibgda=False) == ""
    overridden = plan({"kernel.driver_options": [option("/proc/cmdline", "RmA=1")]}, gpudirect_ibgda=True, **GPUDIRECT)
    assert problems(overridden) == {"driver_options_overridden": "error"}


def test_deepep_without_the_options_is_degraded_and_a_reboot_is_asked_for_once():
    missing = plan({**PORTS, **NOT_LIVE}, gpufabric_components="deepep")
    assert problems(missing) == {"ibgda_options_missing": "warning"}
    assert "gpudirect_ibgda=true" in text(missing)
    assert problems(plan(NOT_LIVE, gpufabric_components="deepep")) == {}

    configured = {**NOT_LIVE, "kernel.driver_options": OURS}
    waiting = plan({**configured, "kernel.options_changed_since_boot": True}, **GPUDIRECT)
    assert [due_for_reboot({"a": waiting}, asked) for asked in (False, True)] == [[], ["a"]]
    rebooted = plan(configured, **GPUDIRECT)
    assert (problems(rebooted), due_for_reboot({"a": rebooted}, True)) == ({"ibgda_options_not_applied": "warning"}, [])
