import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gpu_clocks.decide import DENIED, parse_clock
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.gpu_clocks.component import _told
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import plan, problems, receipts, text

GPU = {
    "index": 0,
    "arch": "sm_90",
    "mig": False,
    "persistence": True,
    "supported": [[2619, [1410, 1980]]],
    "application": None,
    "record": {"graphics": {"value": 1980, "refusal": None}},
}
BUSY = {"busy": {"state": True, "reasons": ["a job"]}}
OTHERS = "rdma,gpudirect,gdrcopy,python_env,nvshmem,deepep,mscclpp"


def planned(facts=None, gpu=None, held=None, **settings):
    seen = {"gpu_clocks": {"error": None, "gpus": [{**GPU, **(gpu or {})}]}, "receipts": held or {}}
    return plan({"os.systemd": True, **(facts or {})}, seen, gpufabric_skip=OTHERS, **settings)


@pytest.mark.parametrize(
    ("facts", "settings", "state"),
    [
        ({}, {}, "pending"),
        ({"scheduler": "slurm"}, {}, None),
        ({"scheduler": "slurm"}, {"gpu_clocks_graphics": 1410}, "pending"),
        ({"os.container": "docker"}, {}, "left_out"),
        ({"os.container": "docker"}, {"gpufabric_components": "gpu_clocks"}, "pending"),
        (BUSY, {}, "pending"),  # only the boot unit is missing
        (BUSY, {"gpu_clocks_graphics": 1410}, "deferred"),
        ({}, {"gpu_clocks_graphics": 1400}, "left_out"),
        ({}, {"gpu_clocks_graphics": 1400, "gpufabric_components": "gpu_clocks"}, "refused"),
    ],
)
def test_when_it_runs(facts, settings, state):
    decision = planned(facts, **settings).decisions.get("gpu_clocks")
    assert (decision and decision.state) == state


def test_the_live_state_counts_whatever_the_receipt_says():
    held = receipts(planned())
    assert planned(held=held).decisions["gpu_clocks"].state == "current"
    drifted = planned(gpu={"record": {}}, held=held).decisions["gpu_clocks"]
    assert drifted.reason == "GPU 0 graphics clock lock: not known, and should be 1980 MHz"


def test_missing_permission_is_a_warning_and_converges():
    denied = planned(gpu={"record": {"graphics": {"value": 1980, "refusal": DENIED}}}, held=receipts(planned()))
    assert (denied.decisions["gpu_clocks"].state, problems(denied)["clocks_not_permitted"]) == ("current", "warning")


@pytest.mark.parametrize("value", ["fast", "-1", "0", "1.4", "9" * 30])
def test_a_bad_clock_names_the_setting(value):
    assert "gpu_clocks_memory must be max, default, keep or a number" in text(planned(gpu_clocks_memory=value))


@given(st.integers(10, 99999), st.sampled_from(["", "MHz", " mhz", "\r\n"]))
def test_megahertz_are_read_however_they_are_written(mhz, unit):
    assert parse_clock("clock", f" {mhz}{unit}") == str(mhz)


def test_the_plan_tells_a_change_once_for_all_gpus_that_get_it():
    changes = [(f"GPU {index} persistence mode", "off", "on") for index in range(2)]
    assert _told(changes) == ["set the persistence mode of GPU 0, 1 from off to on"]
