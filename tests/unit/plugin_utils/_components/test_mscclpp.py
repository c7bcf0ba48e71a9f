import shlex
import shutil

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._build.builder import untagged_version
from ansible_collections.gpufabric.stack.plugins.module_utils._python.dependencies import requirement_arguments
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.mscclpp.arguments import parse
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import SITE, gpus, observation, plan, problems, receipts, text
from support.lab.projects import Project
from support.released import INSTALLED, node_of

TOOLKIT = {"kind": "rocm", "home": "/opt/rocm", "version": "7.0", "archs": None, "cccl": None, "compat": None}
ROCM = {"platform": "rocm", "toolkit": TOOLKIT, "gpus": gpus("gfx950"), "python.torch": None}
ARGUMENTS = "# Don't use IB\n-DMSCCLPP_USE_IB=OFF  # here\n\n-D 'NOTE=a #b' -DX=c#d \\\n"


def alone(facts=None, **settings):
    return plan(facts, gpufabric_components="mscclpp", **settings)


def step(facts=None, **settings):
    return alone(facts, **settings).decisions["mscclpp"].step


def arguments(planned_step):
    return shlex.split(planned_step.artifact.recipe["env"]["CMAKE_ARGS"])


@pytest.mark.parametrize(
    ("facts", "use", "archs", "platform"),
    [
        ({"gpus": gpus("sm_80", "sm_100")}, "CUDA", "80,100,100a", "cuda13"),
        ({"python.torch": None, "toolkit.version": "12.8"}, "CUDA", "90", "cuda12"),
        (ROCM, "ROCM", "gfx950", "rocm7"),
    ],
)
def test_auto_builds_for_the_hardware(facts, use, archs, platform):
    planned = plan(facts).decisions["mscclpp"].step
    assert {f"-DMSCCLPP_USE_{use}=ON", f"-DMSCCLPP_GPU_ARCHS={archs}"} < set(arguments(planned))
    assert planned.parameters["package"]["dependencies"]["platform"] == platform


def test_cmake_is_handed_all_that_it_would_download_itself():
    planned = step()
    handed = dict(
        word.removeprefix("-DFETCHCONTENT_SOURCE_DIR_").split("=") for word in arguments(planned) if "FETCH" in word
    )
    assert set(handed) == {"DLPACK", "JSON", "NANOBIND"}
    assert set(handed.values()) == {f"@WORK@/{name}" for name in planned.artifact.recipe["extra_sources"]}


def test_rocm_compiles_with_hipcc_and_needs_a_target_python():
    assert step(ROCM).artifact.recipe["env"]["CXX"] == "@TOOLKIT@/bin/hipcc"
    assert "mscclpp" not in plan({**ROCM, "python": None}).decisions


@pytest.mark.parametrize(
    ("facts", "settings", "finding"),
    [
        ({"toolkit.version": "12.8"}, {}, "torch_toolkit_mismatch"),
        (ROCM, {"mscclpp_rocm_archs": "gfx942"}, "arch_unsupported"),
        ({**ROCM, "toolkit": {**TOOLKIT, "archs": ["gfx942"]}}, {}, "arch_unsupported"),
    ],
)
def test_what_cannot_work_is_refused(facts, settings, finding):
    assert problems(alone(facts, **settings))[finding] == "error"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mscclpp_cmake_args": ["USE_IB=OFF"]}, "no CMake argument"),
        ({"mscclpp_cmake_args": "-DA='b"}, "line 1 of mscclpp_cmake_args"),
        ({"mscclpp_cmake_args": ["-DA=" + "b" * 70000]}, "64 KiB"),
        ({"mscclpp_downloads": {"fmt": {}}}, "mscclpp_downloads has 'fmt'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    assert message in text(alone(**settings))


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_users_arguments_come_last(tmp_path, encoding, end):
    (tmp_path / "args").write_text(ARGUMENTS, encoding=encoding, newline=end)
    planned = step(mscclpp_cmake_args_file=str(tmp_path / "args"), mscclpp_cmake_args=["-DY=1,2"])
    assert arguments(planned) == [*arguments(step()), "-DMSCCLPP_USE_IB=OFF", "-DNOTE=a #b", "-DX=c#d", "-DY=1,2"]


@given(st.lists(st.text("ab #'\"\\$=;", min_size=1)))
def test_quoted_words_come_back(words):
    assert parse("setting", f"{shlex.join(words)} # it's a comment") == words


def test_mpi_changes_the_release_and_not_the_build():
    with_mpi, without = step().parameters["package"], step(mscclpp_mpi=False).parameters["package"]
    assert with_mpi["artifact"] == without["artifact"]
    assert with_mpi["release"] != without["release"]
    assert set(with_mpi["os_packages"]) - set(without["os_packages"]) == {"openmpi-bin"}


@pytest.mark.parametrize("stack", ["doca", "mlnx_ofed", "efa"])
def test_a_vendor_stack_gets_no_mpi_of_the_distribution(stack):
    planned = step({"rdma.stack": stack})
    package = planned.parameters["package"]
    assert "openmpi-bin" not in [*package["os_packages"], *planned.artifact.recipe["packages"]]
    assert "mpi4py.MPI" not in package["proof"]["modules"]
    assert any(line.startswith("mpi4py") for line in planned.not_tested)
    assert package["release"] == step().parameters["package"]["release"]


@pytest.mark.parametrize(("given", "built"), [("9.0", "90"), ("9.0 10.0a", "90,100a"), ("9.0 10.3", "90,103,103a")])
def test_blackwell_gets_its_specific_code_once(given, built):
    assert f"-DMSCCLPP_GPU_ARCHS={built}" in arguments(step(gpufabric_archs=given))


@pytest.mark.parametrize(
    ("facts", "components", "use"),
    [
        ({}, "auto", "ON"),
        ({"kernel.nvidia_sources": []}, "auto", "OFF"),
        ({}, "mscclpp", "OFF"),
        ({"kernel.gdrapi_header": True}, "mscclpp", "ON"),
    ],
)
def test_gdrcopy_is_linked_only_for_a_node_that_has_it(facts, components, use):
    planned = plan(facts, gpufabric_components=components).decisions["mscclpp"].step
    assert f"-DMSCCLPP_USE_GDRCOPY={use}" in arguments(planned)


def test_a_node_without_gdrcopy_does_not_join_a_build_with_it():
    theirs, only = {"kernel.gdrapi_header": True}, {"gpufabric_components": "mscclpp"}
    fleet = {"a": observation(theirs, {"receipts": receipts(alone(theirs))}, **only), "b": observation(**only)}
    assert plan_fleet(fleet)["b"].decisions["mscclpp"].step.artifact.name == step().artifact.name


def test_a_shared_environment_gets_the_build_that_all_its_nodes_load():
    facts = {name: {"python.shared": "nfs:/env", "kernel.gdrapi_header": name == "a"} for name in "ab"}
    plans = plan_fleet({name: observation(own, gpufabric_components="mscclpp") for name, own in facts.items()})
    assert {plans[name].decisions["mscclpp"].step.artifact.name for name in "ab"} == {step().artifact.name}


def test_a_released_blackwell_node_moves_only_when_asked():
    kept, moved = (plan_fleet({"a": node_of("b200", gpufabric_rebuild=name)})["a"] for name in ([], ["mscclpp"]))
    assert kept.decisions["mscclpp"].step.artifact.name == INSTALLED["b200"]["mscclpp"]["artifact"]
    assert "gpufabric_rebuild=mscclpp" in text(kept)
    assert "-DMSCCLPP_GPU_ARCHS=100,100a" in arguments(moved.decisions["mscclpp"].step)


def test_only_a_node_with_gpus_must_import_it():
    image = step({"gpus": [], "platform": "none"}, gpufabric_require_gpu=False, gpufabric_archs="9.0")
    assert image.parameters["package"]["proof"]["import_needs_gpu"]
    assert "import mscclpp: it needs a GPU" in image.not_tested
    assert not step().parameters["package"]["proof"]["import_needs_gpu"]


def test_an_environment_with_sglang_is_told_of_its_ref():
    facts = {"python.packages": {"sglang": {"version": "1.0.1", "location": SITE}}}
    assert "mscclpp_version=sglang-v0.10.1" in text(alone(facts))
    assert "mscclpp_not_sglangs" not in {**problems(alone()), **problems(alone(facts, mscclpp_version="a" * 40))}


def test_the_builder_is_asked_for_what_this_source_needs():
    pinned = step().artifact.recipe
    assert pinned["requires"]["cxx_standard"] == 20
    assert {"nvidia-ml", "cuda", "numa", "ibverbs"} < set(pinned["requires"]["libraries"])
    assert {"libibverbs-dev", "libnuma-dev"} < set(pinned["packages"])
    other = step(mscclpp_version="a" * 40, mscclpp_cmake_args=["-DMSCCLPP_USE_IB:BOOL=off"]).artifact.recipe["requires"]
    assert (other["cxx_standard"], other["libraries"]) == (17, ["numa", "cuda", "cudart"])
    assert problems(alone(gpufabric_gcc=9))["gcc_too_old"] == "error"


def test_the_version_file_counts_only_without_tags(tmp_path):
    project = Project("mscclpp", tmp_path)
    assert untagged_version(project.checkout) == "0.9.0"
    project.tag("v0.9.1")
    assert untagged_version(project.checkout) == ""
    shutil.rmtree(project.checkout / ".git")
    assert untagged_version(project.checkout) == "0.9.0"


def test_the_extra_is_preferred_to_the_requirements_file(tmp_path):
    wheel, file = tmp_path / "artifact/mscclpp-1-py3-none-any.whl", tmp_path / "artifact/requirements.txt"
    for path in (wheel, file, tmp_path / "site/mscclpp-1.dist-info/METADATA"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("Provides-Extra: cuda12\n")

    def chosen(platform):
        return requirement_arguments(tmp_path, {"platform": platform, "extras": [], "also": []})

    assert chosen("cuda12") == ["--", f"mscclpp[cuda12] @ {wheel.as_uri()}"]
    assert chosen("cuda13") == ["--requirement", str(file), "--", f"mscclpp[] @ {wheel.as_uri()}"]
    file.unlink()
    with pytest.raises(Problem, match="no extra cuda13"):
        chosen("cuda13")
