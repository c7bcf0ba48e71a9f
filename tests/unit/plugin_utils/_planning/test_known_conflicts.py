from dataclasses import replace

from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import modules
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support.fleet import plan, problems, receipts
from support.host_faults import (
    DEEPEP,
    GDRCOPY,
    GPUDIRECT,
    OWN_V1,
    PEERMEM,
    PROPRIETARY,
    RDMA,
    observe,
    only,
    step,
    verify,
)
from support.lab.machines import H100_PAIR


def test_the_build_gets_the_headers_that_cuda_13_moved():
    def environment(**facts):
        return plan(facts, **DEEPEP).decisions["deepep"].step.artifact.recipe["env"]

    assert environment()["CPATH"] == "@TOOLKIT@/include/cccl"
    assert "CPATH" not in environment(**{"toolkit.cccl": None})


def test_torch_for_another_cuda_is_refused():
    assert problems(plan({"python.torch.cuda": "12.8"}, **DEEPEP)) == {"torch_toolkit_mismatch": "error"}


def test_libmlx5_without_its_development_link():
    assert "libibverbs-dev" in step("rdma").inputs["packages"]
    found = verify(files={"usr/bin/ofed_info": "echo OFED-internal-25.10-1.7.1:"}, **RDMA)
    assert only(found, "rdma_vendor_stack_incomplete") == "libmlx5.so"


def test_the_driver_was_loaded_without_the_ibgda_options():
    default = replace(H100_PAIR, driver_params={})
    assert "params has EnableStreamMemOPs: '0'" in only(verify(default, facts=OWN_V1), "ibgda_options_missing")
    assert "PeerMappingOverride=1" in step("gpudirect", default, gpudirect_ibgda=True).inputs["options"]


def test_an_rdma_core_without_the_peer_memory_interface():
    facts = {**PEERMEM, "kernel.peer_memory_api": False}
    assert step("gpudirect", facts=facts).version == "dmabuf"
    found = verify(PROPRIETARY, facts=facts, **GPUDIRECT)
    assert "no ib_register_peer_memory_client" in only(found, "gpudirect_unavailable")


def test_gdrdrv_needs_the_drivers_sources_and_is_proven_by_its_module():
    assert problems(plan({"kernel.nvidia_sources": []}, **GDRCOPY)) == {"nvidia_sources_missing": "error"}
    evidence = step("gdrcopy").evidence
    assert (evidence["dkms"], evidence["gdrdrv"]) == (["gdrdrv"], True)


def test_a_gdrcopy_older_than_the_kernel_is_refused():
    kernel = {"os.kernel": "6.15.0-1"}
    assert problems(plan(kernel, gdrcopy_version="2.5.1", **GDRCOPY)) == {"gdrcopy_too_old": "error"}
    assert problems(plan(kernel, **GDRCOPY)) == {}


def test_secure_boot_without_an_enrolled_key():
    facts = {"kernel.unenrolled_key": "mok.pub is not enrolled"}
    assert only(verify(facts=facts, **GDRCOPY), "secure_boot_key") == "mok.pub is not enrolled"
    assert modules.load_failure("gdrdrv", "Key was rejected by service", "", "").finding.id == "module_key_rejected"


def test_a_container_gets_only_gdrcopys_library():
    planned = step("gdrcopy", files={".dockerenv": ""})
    assert (planned.inputs["packages"], [f.id for f in planned.findings]) == (["libgdrapi"], ["gdrcopy_needs_host"])


def test_what_auto_would_install_raises_no_alarm_until_it_is_installed():
    facts = {"kernel.unenrolled_key": "mok.pub is not enrolled"}
    node = observe(replace(H100_PAIR, driver_params={}), facts=facts, gpufabric_components="auto")
    assert problems(plan_fleet({"node": node}, applying=False)["node"]) == {}
    node["observation"]["receipts"] = receipts(plan_fleet({"node": node})["node"])
    assert set(problems(plan_fleet({"node": node}, applying=False)["node"])) == {
        "ibgda_options_missing",
        "secure_boot_key",
    }
