import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.gdrcopy.packages import require_sane
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.nvidia import has_ibgda_options
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import driver_options, modules, nvidia_source
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.gdrcopy.component import ALLOW_NO_REVISION
from ansible_collections.gpufabric.stack.plugins.plugin_utils._operations.reboots import (
    due_for_reboot,
    refusal_to_reboot,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import plan, problems, text
from support.released import INSTALLED, node_of

PORTS = {"rdma.ports": [{"device": "mlx5_0", "active": True, "management": False}]}
NOT_LIVE = {"driver.ibgda_options": False, "driver.params": {"EnableStreamMemOPs": "0", "RegistryDwords": ""}}
GDRCOPY = {"gpufabric_components": "gdrcopy"}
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


def test_modprobes_order_decides_which_dwords_count(tmp_path):
    files = {
        "lib/modprobe.d/50-a.conf": 'options nvidia DWORDS="Masked=1"',
        "etc/modprobe.d/50-a.conf": "options nvidia DWORDS=Early=1\n#options nvidia DWORDS=No=1",
        "lib/modprobe.d/60-b.conf": '\ufeffoptions\tnvidia-current-open X=1 \\\r\n DWORDS="A=1; B=0x2"\r\n',
        "etc/modprobe.d/70-c.conf": "options nvidia_drm DWORDS=Other=1",
        "etc/modprobe.d/80-d.conf.bak": "options nvidia DWORDS=Backup=1",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content.replace("DWORDS", driver_options.DWORDS))
    assert [found["value"] for found in driver_options.configured(Sysroot(str(tmp_path)))] == ["Early=1", "A=1; B=0x2"]


@given(st.dictionaries(st.sampled_from(["RmA", "RmB", "PeerMappingOverride"]), st.sampled_from(["0", "1", "0x20"])))
def test_merging_keeps_the_users_dwords_and_is_stable(theirs):
    merged = driver_options.merged_dwords("; ".join(f"{name}={value}" for name, value in theirs.items()))
    assert dict(word.split("=") for word in merged.split(";")[:-1]) == {**theirs, "PeerMappingOverride": "1"}
    assert has_ibgda_options({"EnableStreamMemOPs": "1", "RegistryDwords": merged})
    assert driver_options.merged_dwords(merged) == merged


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


def test_the_controller_is_never_rebooted():
    facts = {"os": {"boot_id": "a"}}
    cases = [("a", False), ("b", True), ("b", False)]
    assert [bool(refusal_to_reboot(facts, *case)) for case in cases] == [True, True, False]


@pytest.mark.parametrize(
    ("facts", "settings", "expected"),
    [
        (
            {"os.kernel": "6.15.0-1"},
            {"gdrcopy_version": "2.5.1", "gdrcopy_url": "/a", "gdrcopy_checksum": "0" * 64},
            {"gdrcopy_too_old": "error"},
        ),
        ({"os.kernel": "6.9.0-1"}, {"gdrcopy_version": "2.5.1", "gdrcopy_url": "/a", "gdrcopy_checksum": "0" * 64}, {}),
        ({"driver.version": "590.44.01"}, {}, {"nvidia_sources_missing": "error"}),
        ({"driver.flavor": "proprietary"}, {}, {"nvidia_sources_missing": "error"}),
        ({"kernel.unenrolled_key": "mok.pub is not enrolled"}, {}, {"secure_boot_key": "warning"}),
        ({"os.container": "docker", "kernel.nvidia_sources": []}, {}, {"gdrcopy_needs_host": "info"}),
        ({"gdrcopy.packages": {"libgdrapi": "2.4-1"}}, {}, {"component_refused": "error"}),
        ({"gdrcopy.packages": {"libgdrapi": "2.4-1"}}, {"gdrcopy_replace": True}, {}),
    ],
)
def test_gdrcopy_refusals(facts, settings, expected):
    assert problems(plan(facts, **GDRCOPY, **settings)) == expected


@pytest.mark.parametrize(("kind", "mended"), [("debian", True), ("default", False)])
def test_gdrcopys_source_format_is_changed_on_debian_alone_and_outside_the_key(kind, mended):
    built = plan_fleet({"gpu01": node_of(kind, installed=False)})["gpu01"].node.steps["gdrcopy"].artifact
    assert built.recipe["commands"] == [ALLOW_NO_REVISION] * mended + built.inputs["commands"]
    assert built.name == INSTALLED[kind]["gdrcopy"]["artifact"]


def test_the_loaded_drivers_tree_is_chosen_in_its_flavour(tmp_path):
    layouts = {"nvidia-535.1.02/nvidia": "NVIDIA", "nvidia-580.9/kernel/nvidia": "NVIDIA"}
    layouts["nvidia-580.9/kernel-open/nvidia"] = "Dual MIT/GPL"
    for folder, licence in layouts.items():
        (tmp_path / "usr/src" / folder).mkdir(parents=True)
        (tmp_path / "usr/src" / folder / "nv-p2p.h").touch()
        (tmp_path / "usr/src" / folder / "nv.c").write_text(f'MODULE_LICENSE("{licence}");')
    trees = nvidia_source.trees(str(tmp_path))
    assert nvidia_source.choose(trees, "580.9", "open") == f"{tmp_path}/usr/src/nvidia-580.9/kernel-open/nvidia"
    assert nvidia_source.choose(trees, "580.9", "proprietary") == f"{tmp_path}/usr/src/nvidia-580.9/kernel/nvidia"
    assert nvidia_source.choose(trees, "535.1.02", "open") is None


def test_load_failures_and_sanity_summaries():
    rejected = modules.load_failure("gdrdrv", "could not insert 'gdrdrv': Key was rejected by service", "", "")
    assert (rejected.finding.id, "mokutil --import" in rejected.finding.remedy) == ("module_key_rejected", True)
    log = "nvidia-peermem: disagrees about version of symbol ib_register_peer_memory_client\neth0: up"
    assert "disagrees" in modules.load_failure("nvidia_peermem", "Invalid argument", log, "").finding.evidence
    require_sane("Total: 36, Passed: 31, Failed: 0, Waived: 5")
    for output in ("Total: 36, Passed: 26, Failed: 10, Waived: 0", "Total: 5, Passed: 0, Failed: 0, Waived: 5", ""):
        with pytest.raises(Problem, match="gdrcopy_sanity fails"):
            require_sane(output)
