import shutil

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._components.sglang_rocm.install import require_arch
from ansible_collections.gpufabric.stack.plugins.module_utils._components.sglang_rocm.observe import (
    observe,
    offered_extras,
)
from ansible_collections.gpufabric.stack.plugins.module_utils._components.sglang_rocm.wheel import link_to_checkout
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import gpus, plan, receipts, text
from support.lab.projects import STANDINS

ROCM = {
    "platform": "rocm",
    "gpus": gpus("gfx950"),
    "toolkit": {"kind": "rocm", "home": "/opt/rocm", "version": "7.0", "archs": None, "cccl": None, "compat": None},
    "python.torch": {"version": "2.9.0+rocm7.0", "cuda": None, "hip": "7.0", "archs": None},
}


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(STANDINS / "sglang", tmp_path / "sglang")


def planned(checkout, facts=None, seen=None, **settings):
    seen = {"sglang_rocm": observe(None, str(checkout)), **(seen or {})}
    settings = {"gpufabric_components": "sglang_rocm", "sglang_rocm_checkout": str(checkout), **settings}
    return plan({**ROCM, **(facts or {})}, seen, **settings)


def step(checkout, **settings):
    return planned(checkout, **settings).decisions["sglang_rocm"].step


def test_the_kernels_are_built_for_the_hardware_from_either_folder(checkout):
    old = step(checkout).artifact.recipe
    (checkout / "python/sglang/kernels").mkdir()
    shutil.copytree(checkout / "sgl-kernel", checkout / "python/sglang/kernels/aot")
    assert old["env"]["AMDGPU_TARGET"] == "gfx950"
    assert old["source"]["path"] == f"{checkout}/sgl-kernel"
    assert step(checkout).artifact.recipe["source"]["path"] == f"{checkout}/python/sglang/kernels/aot"


def test_only_a_changed_kernel_compiles_again(checkout):
    first = step(checkout)
    (checkout / "python/sglang/new.py").touch()
    second = step(checkout)
    assert (second.artifact.name, second.inputs == first.inputs) == (first.artifact.name, False)
    (checkout / "sgl-kernel/csrc/new.hip").touch()
    assert step(checkout).artifact.name != first.artifact.name


def test_bytecode_and_the_spelling_of_extras_change_nothing(checkout):
    seen = {"receipts": receipts(planned(checkout))}
    (checkout / "python/sglang/__pycache__").mkdir(exist_ok=True)
    (checkout / "python/sglang/__pycache__/x.pyc").touch()
    assert planned(checkout, seen=seen, sglang_rocm_extras="SRT-hip").decisions["sglang_rocm"].state == "current"


@pytest.mark.parametrize(
    ("facts", "settings", "message"),
    [
        ({"gpus": gpus("gfx908")}, {}, "not for gfx908"),
        ({"gpus": gpus("gfx942", "gfx950")}, {}, "not for gfx942 and gfx950"),
        ({}, {"sglang_rocm_arch": "gfx942"}, "Unset sglang_rocm_arch"),
        ({"python.torch": None}, {}, "no torch for ROCm"),
        ({}, {"sglang_rocm_extras": "srt_cuda"}, "has runtime_common, srt_hip, test, dev_hip"),
        ({}, {"sglang_rocm_checkout": "sglang"}, "absolute path"),
        ({}, {"sglang_rocm_checkout": None}, "absolute path"),
    ],
)
def test_refusals(checkout, facts, settings, message):
    assert message in text(planned(checkout, facts, **settings))


@pytest.mark.parametrize("name", ["python/pyproject_other.toml", "sgl-kernel/pyproject_rocm.toml"])
def test_a_missing_project_file_is_named(checkout, name):
    (checkout / name).unlink()
    assert name.partition("/")[2] in text(planned(checkout))


@given(st.lists(st.from_regex(r"[a-z][a-z0-9_-]{0,9}", fullmatch=True)), st.sampled_from(["\n", "\r\n"]))
def test_extras_are_read_from_their_table_alone(names, end):
    entries = [f'{name} = [{end}  "sglang[x]", # y = [{end}]' for name in names]
    assert offered_extras(end.join(["a = []", "[project.optional-dependencies]", *entries, "[b]", "c = []"])) == names


def test_a_library_for_another_arch_is_refused(tmp_path):
    library = tmp_path / "common_ops.so"
    library.write_bytes(b"\0hipv4-amdgcn-amd-amdhsa--gfx942\0")
    require_arch(library, "gfx942")
    with pytest.raises(Problem, match="no code for gfx950"):
        require_arch(library, "gfx950")


def test_editable_links_sources_but_no_bytecode_and_keeps_what_the_build_made(checkout, tmp_path):
    package = tmp_path / "site/sglang"
    package.mkdir(parents=True)
    (package / "_version.py").write_text("new")
    (checkout / "python/sglang/_version.py").write_text("old")
    (checkout / "python/sglang/gone.pyc").touch()
    link_to_checkout(package.parent, checkout)
    assert {path.name: path.is_symlink() for path in package.iterdir()} == {"__init__.py": True, "_version.py": False}


def test_the_checkout_says_which_archs_it_builds_for(checkout):
    assert step(checkout, facts={"gpus": gpus("gfx1201")}).artifact.recipe["env"]["AMDGPU_TARGET"] == "gfx1201"
    (checkout / "sgl-kernel/setup_rocm.py").write_text('if amdgpu_target not in ["gfx942", "gfx950"]:\n    exit(1)\n')
    assert "one of gfx942, gfx950, not for gfx1250" in text(planned(checkout, {"gpus": gpus("gfx1250")}))
    (checkout / "sgl-kernel/setup_rocm.py").write_text("")
    assert step(checkout, facts={"gpus": gpus("gfx1250")}).artifact.recipe["env"]["AMDGPU_TARGET"] == "gfx1250"


def test_kernels_built_while_rocms_version_was_unread_are_kept(checkout):
    seen = {"receipts": receipts(planned(checkout, {"toolkit": {**ROCM["toolkit"], "version": None}}))}
    for version, state in (("7.14", "current"), ("7.2", "pending")):
        now = planned(checkout, {"toolkit": {**ROCM["toolkit"], "version": version}}, seen)
        assert now.decisions["sglang_rocm"].state == state
