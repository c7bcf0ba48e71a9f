"""pplx-kernels, and NVSHMEM from source."""

import subprocess

import pytest
from support.fleet import plan, problems, text
from support.lab.projects import Project

TORCH_2_15 = {"python.torch.version": "2.15.0+cu130", "python.nvshmem.version": "3.7.2"}


def recipe(component, facts=None, **settings):
    return plan(facts, gpufabric_components=component, **settings).decisions[component].step.artifact.recipe


@pytest.mark.parametrize(("torch", "standard"), [("2.11.0+cu130", 17), ("2.12.0a0+git1", 20), ("2.14.1+cu130", 20)])
def test_it_is_compiled_to_the_standard_of_torchs_headers(tmp_path, torch, standard):
    planned, source = recipe("pplx", {"python.torch.version": torch}), Project("pplx", tmp_path).checkout
    for command in planned["commands"][:-1] * 2:  # a source that is already mended passes too
        subprocess.run(command, cwd=source, check=True)
    assert f"set(CMAKE_CXX_STANDARD {standard})" in (source / "csrc/CMakeLists.txt").read_text()
    assert (planned["requires"]["cxx_standard"], planned["requires"]["torch"]) == (standard, True)


def test_the_pinned_commit_is_refused_for_an_nvshmem_without_the_static_library():
    refused = plan(TORCH_2_15, gpufabric_components="pplx")
    assert problems(refused)["nvshmem_without_static_library"] == "error"
    assert "NVSHMEM 3.7.2 does not have" in text(refused)
    assert "pplx" in plan(TORCH_2_15, gpufabric_components="pplx", pplx_version="a" * 40).runnable


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ({}, {"nvtx3/nvToolsExt.h"}),
        ({"nvshmem_options": {"NVSHMEM_NVTX": "OFF"}, "nvshmem_profile": "ibrc_gdrcopy"}, {"gdrapi.h"}),
        ({"nvshmem_options": {"NVSHMEM_NVTX": 0, "NVSHMEM_USE_GDRCOPY": 1, "GDRCOPY_HOME": "/opt/gdr"}}, set()),
    ],
)
def test_nvshmems_options_decide_what_its_builder_needs(settings, more):
    planned = recipe("nvshmem", nvshmem_from="source", **settings)
    always = {"cuda_runtime.h", "nvml.h", "infiniband/verbs.h", "infiniband/mlx5dv.h"}
    assert set(planned["requires"]["headers"]) == always | more
    assert "libibverbs-dev" in planned["packages"]
