"""Each value works, or is refused by the setting's name."""

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.host_pattern import target_pattern
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    SettingError,
    given_settings,
    resolve,
    specification,
)
from support.fleet import plan, problems, text


def named(*kinds):
    return [name for name, option in specification().items() if option["type"] in kinds]


@pytest.mark.parametrize("blank", ["", " ", " ,\n", [" "], None])
def test_a_blank_value_is_as_if_unset(blank):
    blanks = dict.fromkeys(specification(), blank)
    assert given_settings(blanks, lambda value: value) == {}
    assert resolve(blanks) == resolve({})
    assert plan(gpufabric_components=blank).runnable == plan().runnable != []
    assert target_pattern({"gpufabric_hosts": blank, "groups": ["gpu_nodes"]}, lambda value: value) == "gpu_nodes"


@pytest.mark.parametrize(
    ("names", "value"),
    [
        (named("path", "str"), ["/a", "/b"]),
        (named("path", "str"), {"a": "/b"}),
        (set(named("path")) - {"gpufabric_report_dir"}, 7),
        (named("int", "float"), True),
        (["gpufabric_probe_timeout", "gpufabric_build_timeout", "gpufabric_stall_timeout", "aiter_warmup_timeout"], 0),
        (["gpufabric_probe_timeout", "gpufabric_build_jobs", "gpufabric_keep_versions", "deepep_cpu_timeout"], "-1"),
        (["job_env_variables", "deepep_build_env", "nvshmem_options"], {"A": ["mlx5_0", "mlx5_1"]}),
        (["job_env_variables"], '{"A": ["mlx5_0"]}'),
        (["deepep_edits"], [{"path": "a", "find": "", "replace": "b"}]),
    ],
)
def test_a_value_of_the_wrong_form_is_refused_by_name(names, value):
    for name in names:
        with pytest.raises(SettingError, match=f"^{name} "):
            resolve({name: value})


@pytest.mark.parametrize("value", [True, 7, {"13": True}, [7]])
@pytest.mark.parametrize("component", ["deepep", "nvshmem", "pplx", "mscclpp"])
def test_patches_that_are_no_files_are_named(component, value):
    refused = plan(gpufabric_components=component, **{f"{component}_patches": value})
    assert problems(refused) == {"bad_setting": "error"}
    assert f"{component}_patches" in text(refused)


@pytest.mark.parametrize(
    "variables",
    [{"PATH": "/opt/ompi/bin"}, {"A": "/lib:$LD_LIBRARY_PATH"}, {"A": "${HOME}/x"}, {"A": "a\rb"}, {"A": "a\0"}],
)
def test_a_job_variable_that_would_not_arrive_as_meant_is_refused(variables):
    refused = plan(gpufabric_components="job_env", job_env_variables=variables)
    assert problems(refused) == {"bad_setting": "error"}
    assert "job_env_variables has" in text(refused)
    assert next(iter(variables)) in text(refused)


def test_null_leaves_out_a_search_path_and_the_loaders_own_words_pass():
    variables = {"LD_LIBRARY_PATH": None, "LD_PRELOAD": "/usr/$LIB/a.so"}
    inputs = plan(gpufabric_components="nvshmem,job_env", job_env_variables=variables).decisions["job_env"].step.inputs
    assert (list(inputs["paths"]), inputs["variables"]["LD_PRELOAD"]) == (["CMAKE_PREFIX_PATH"], "/usr/$LIB/a.so")
