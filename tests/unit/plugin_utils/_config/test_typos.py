import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    SettingError,
    specification,
)
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.typos import near_misses, refuse_typos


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
        refuse_typos([name])
    assert near_misses({name: "x"}) == [
        f"gpufabric ignores a variable, since there is no setting {name}: did you mean {meant}?"
    ]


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
    assert near_misses(dict.fromkeys([*specification(), *others], "x")) == []
    assert near_misses({"gpufabric_facts": {"changed": False}}) == []
    refuse_typos([*specification(), "cuda_home", "slot", "gpufabric_report", "gpufabric_waive_x", "awx_job_id"])
    with pytest.raises(SettingError, match="no setting deepep_commit"):
        refuse_typos(["deepep_commit"])
