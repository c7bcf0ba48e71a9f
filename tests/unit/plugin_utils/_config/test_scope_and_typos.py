import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    SettingError,
    resolve,
    specification,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.typos import refuse_typos
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.scope import fleet_scope, why_too_few
from support.fleet import plan


@pytest.mark.parametrize(
    ("counts", "settings", "awx", "reason"),
    [
        ((4, 4, 0), {}, False, None),
        ((4, 4, 4), {}, True, "AWX does not tell"),
        ((4, 4, 9), {"gpufabric_expect_nodes": "4"}, True, None),
        ((2, 4, 0), {}, False, "--limit"),
        ((2, 2, 4), {}, False, "the mesh has 4"),
        ((2, 2, 0), {}, True, "AWX does not tell"),
        ((4, 4, 4), {"gpufabric_sliced": "true"}, True, "slice"),
    ],
)
def test_part_of_a_fleet_never_passes_for_the_whole(counts, settings, awx, reason):
    scope = fleet_scope(*counts, resolve(settings), awx)
    assert scope["whole"] == (reason is None)
    assert (reason or "") in (scope["reason"] or "")


def test_a_smaller_inventory_is_refused_unless_it_is_a_slice():
    assert "has 2 nodes" in why_too_few(2, resolve({"gpufabric_expect_nodes": 4}))
    assert why_too_few(2, resolve({"gpufabric_expect_nodes": 4, "gpufabric_sliced": True})) is None


@pytest.mark.parametrize("components", ["auto", "ssh_mesh"])
def test_a_slice_leaves_the_mesh_alone(components):
    assert plan(gpufabric_sliced=True, gpufabric_components=components).decisions["ssh_mesh"].state == "left_out"


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("gpufabric_component", "gpufabric_components"),
        ("gpufabirc_python", "gpufabric_python"),
        ("deepep_verison", "deepep_version"),
        ("DEEPEP_VERSION", "deepep_version"),
        ("gpufabric_report_folder", "gpufabric_report_dir"),
    ],
)
def test_a_mistyped_setting_is_named_with_the_right_one(name, meant):
    with pytest.raises(SettingError, match=f"no setting {name}: did you mean {meant}"):
        refuse_typos([name], [])


def test_other_variables_are_left_alone():
    others = [
        "rdma_interface",
        "nvshmem_dir",
        "cuda_home",
        "slot",
        "gpufabric_report",
        "gpufabric_waive_x",
        "awx_job_id",
    ]
    refuse_typos([*specification(), *others], [])
    with pytest.raises(SettingError, match="no setting deepep_commit"):
        refuse_typos(["deepep_commit"], ["deepep_commit"])
