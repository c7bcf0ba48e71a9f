import re

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import observation, plan, receipts


@pytest.mark.parametrize(("cpu", "platform"), [("x86_64", "linux-x86_64"), ("aarch64", "linux-sbsa")])
def test_nvshmem_downloads(cpu, platform):
    def source(origin):
        return plan({"os.machine": cpu}, nvshmem_from=origin).decisions["nvshmem"].step.parameters["source"]

    assert re.fullmatch("[0-9a-f]{64}", source("wheel")["sha256"])
    assert source("archive")["url"].endswith(f"/{platform}/libnvshmem-{platform}-3.4.5_cuda13-archive.tar.xz")


@pytest.mark.parametrize("runs", [("deepep", "pplx"), ("auto,pplx", "auto")])
def test_runs_with_and_without_pplx_converge(runs):
    held = {}
    for components in runs * 2:
        held.update(receipts(plan(seen={"receipts": dict(held)}, gpufabric_components=components)))
    for components in runs:
        planned = plan(seen={"receipts": held}, gpufabric_components=components)
        assert not {"nvshmem", "deepep", "pplx"} & set(planned.runnable)
        assert planned.decisions["nvshmem"].step.parameters["origin"] == "archive"


def test_a_node_that_has_pplx_and_torchs_nvshmem_recompiles_nothing_unasked():
    held = {**receipts(plan(gpufabric_components="pplx")), **receipts(plan(gpufabric_components="deepep"))}
    assert plan(seen={"receipts": held}, gpufabric_components="deepep").runnable == []


@pytest.mark.parametrize(
    ("own", "elected"),
    [({}, "builder"), ({"gpufabric_manage_system": False}, "gpu01"), ({"nvshmem_profile": "ibgda"}, "gpu01")],
)
def test_a_builder_gets_gdrcopy_for_a_build_that_needs_it_or_is_not_elected(own, elected):
    settings = {"gpufabric_components": "nvshmem", "nvshmem_profile": "ibrc_gdrcopy"}
    no_gpu = {"platform": "none", "gpus": [], "driver": None}
    builder = {**observation(no_gpu, gpufabric_require_gpu=False, **{**settings, **own}), "builder": "only"}
    plans = plan_fleet({"gpu01": observation(**settings), "builder": builder})
    assert [name for name in plans if any(one.component == "nvshmem" for one in plans[name].supplies)] == [elected]
    assert plans["builder"].runnable == (["gdrcopy"] if elected == "builder" else [])
