"""Build keys, refusals, and who builds."""

import json

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._build.patches import apply_edit
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver, read_patch
from support.fleet import SITE, gpus, observation, plan, problems, receipts, text

DEEPEP = {"gpufabric_components": "deepep"}
PATCH = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
EDIT = {"path": "a", "find": "SECS 10\n", "replace": "SECS 20\n"}
NEW_STACK = {"toolkit.version": "13.1", "driver.cuda": "13.1", "python.nccl.version": "2.32.3"}
NO_GPU = {"platform": "none", "gpus": [], "driver": None}


def built(planned, component="deepep"):
    return planned.decisions[component].step.artifact


@pytest.mark.parametrize(
    ("facts", "settings", "pending"),
    [
        ({}, {}, []),
        ({"driver.version": "590.1", "os.kernel": "6.9.0"}, {"gpufabric_build_jobs": 3}, []),
        ({}, {"deepep_repo": "https://mirror.example.org/deepep.git"}, []),
        ({}, {"deepep_version": "a" * 40}, ["deepep"]),
        ({}, {"deepep_patches": "PATCH"}, ["deepep"]),
        ({}, {"nvshmem_patches": {"13": ["PATCH"]}}, ["nvshmem", "deepep", "pplx"]),
        ({}, {"nvshmem_patches": {"12": ["PATCH"]}}, []),
        ({}, {"nvshmem_profile": "ibrc_gdrcopy"}, ["gdrcopy", "nvshmem", "deepep", "pplx"]),
        ({}, {"gpufabric_rebuild": "pplx"}, ["pplx"]),
        ({"python.torch.version": "2.13.0+cu130"}, {}, ["deepep", "pplx"]),
        ({"python.nvshmem.version": "3.3.24"}, {}, ["nvshmem", "deepep", "pplx"]),
    ],
)
def test_a_change_rebuilds_exactly_what_depends_on_it(tmp_path, facts, settings, pending):
    (tmp_path / "p").write_text(PATCH)
    common = {"gpufabric_components": "deepep,pplx", "nvshmem_from": "source"}
    settings = json.loads(json.dumps(settings).replace("PATCH", str(tmp_path / "p")))
    changed = plan(facts, {"receipts": receipts(plan(**common))}, **common, **settings)
    assert problems(changed) == {}
    assert [name for name in changed.runnable if built(changed, name)] == pending


@pytest.mark.parametrize(
    ("facts", "settings", "finding", "words"),
    [
        ({"python.nvshmem.version": "3.9.1"}, {}, "nvshmem_incompatible", "torch 2.14.1 and its NVSHMEM 3.4.5"),
        ({"python.nvshmem.version": "3.7.2"}, {"deepep_preset": "v2"}, "nvshmem_incompatible", "default V1 works"),
        ({}, {"nvshmem_version": "3.3.24"}, "nvshmem_differs_from_torch", "3.3.24 is not the 3.4.5"),
        ({"python.torch.cuda": "12.8"}, {}, "torch_toolkit_mismatch", "CUDA 12.8, and the toolkit is CUDA 13.0"),
        ({"python.torch.cuda": None}, {}, "torch_missing", "not for CUDA"),
        ({"python.nccl.version": "2.28.9"}, {"deepep_preset": "v2"}, "nccl_too_old", "python_env_nccl=2.30.4"),
        ({}, {"deepep_preset": "v2.5", "deepep_version": "b" * 40}, "cuda_too_old", "13.1 or later"),
        ({"gpus": gpus("sm_80")}, {}, "component_refused", "not on 8.0"),
        ({}, {"deepep_wheel": "SGL_deep_ep == 0.1.0"}, "wheel_for_other_torch", "sgl-deep-ep==0.1.2.post1"),
        (
            {},
            {"deepep_url": "https://example.org/deep_ep-1-cp310-cp310-linux_x86_64.whl", "deepep_checksum": "0" * 64},
            "wheel_for_other_python",
            "cp312",
        ),
        ({}, {"deepep_url": "https://example.org/a.tgz"}, "bad_setting", "needs deepep_checksum"),
        ({}, {"deepep_version": "--upload-pack=x"}, "bad_setting", "no commit, tag or branch"),
        ({}, {"deepep_patches": "/missing.patch"}, "bad_setting", "/missing.patch on the controller"),
        ({}, {"gpufabric_prefix": "/opt/my stack"}, "bad_setting", "gpufabric_prefix has a space"),
        ({}, {"gpufabric_build_dir": "/my builds"}, "bad_setting", "gpufabric_build_dir has a space"),
        ({"python.version": "3.11.2"}, {"gpufabric_components": "pplx"}, "python_too_old", ">=3.12"),
        ({}, {"gpufabric_components": "pplx", "nvshmem_from": "wheel"}, "nvshmem_without_cmake", "archive or source"),
    ],
)
def test_what_would_fail_later_is_refused_first(facts, settings, finding, words):
    refused = plan(facts, **{**DEEPEP, **settings})
    assert (problems(refused)[finding], refused.runnable) == ("error", [])
    assert words in text(refused)


def test_the_commit_that_mended_v1_may_have_a_newer_nvshmem():
    newer = {"python.nvshmem.version": "3.7.2"}
    assert "deepep" in plan(newer, deepep_version="29d31c095796f3c8ece47ee9cdcc167051bbeed9", **DEEPEP).runnable
    assert "deepep" not in plan(newer, deepep_version="a" * 40, **DEEPEP).runnable
    assert "deepep" in plan(newer, deepep_version="a" * 40, deepep_nvshmem_versions="<3.9", **DEEPEP).runnable


def test_grace_blackwell_gets_hybrid_ep():
    step = plan({"os.machine": "aarch64", "gpus": gpus("sm_100")}, **DEEPEP).decisions["deepep"].step
    assert step.version == "hybrid-ep d28bd67"
    assert step.artifact.recipe["env"]["TORCH_CUDA_ARCH_LIST"] == "10.0"
    assert step.artifact.recipe["edits"][0]["replace"] == "#define NUM_CPU_TIMEOUT_SECS 1000\n"


def test_a_newer_nccl_is_explicit_and_its_downgrade_is_noticed():
    settings = {"deepep_preset": "v2.5", "deepep_version": "b" * 40, "python_env_nccl": "2.32.3", **DEEPEP}
    held = receipts(plan(NEW_STACK, **settings))
    assert list(held) == ["python_env", "deepep"]
    downgraded = plan({**NEW_STACK, "python.nccl.version": "2.30.7"}, {"receipts": held}, **settings)
    assert downgraded.runnable == ["python_env"]
    assert downgraded.decisions["python_env"].reason == "NCCL is 2.30.7, and not 2.32.3"


def test_a_framework_that_expects_another_deepep_is_a_warning():
    sglang = {"python.packages": {"sglang": {"version": "0.6", "requires": {"sgl-deep-ep": "==0.1.2.post1"}}}}
    assert problems(plan(sglang, deepep_preset="v1", **DEEPEP)) == {"deepep_unexpected": "warning"}
    assert problems(plan(sglang, deepep_wheel="sgl-deep-ep==0.1.2.post1", **DEEPEP)) == {}
    vllm = {**NEW_STACK, "python.packages": {"vllm": {"version": "0.28.0", "requires": {}}}}
    assert "uses deep_ep.Buffer" in text(plan(vllm, deepep_preset="v2.5", deepep_version="b" * 40, **DEEPEP))


def test_our_own_install_is_not_foreign():
    def installed_at(location):
        return problems(plan({"python.packages": {"deep-ep": {"version": "1.2.1", "location": location}}}, **DEEPEP))

    assert (installed_at(SITE), installed_at(f"{SITE}/_gpufabric/deepep/x")) == ({"foreign_install": "error"}, {})


@pytest.mark.parametrize(("cuda", "cpu", "torch"), [("13.0", "x86_64", "2.14.1"), ("12.8", "aarch64", "2.10.0")])
def test_a_bare_node_is_planned_for_the_torch_that_it_will_get(cuda, cpu, torch):
    bare = plan({"python": None, "toolkit.version": cuda, "os.machine": cpu}, **DEEPEP)
    assert [bare.decisions[name].step.version for name in bare.runnable] == [f"torch {torch}", "3.4.5", "v1 29d31c0"]


def duties(observations):
    plans = plan_fleet(observations)
    return {name: [duty.build for duty in planned.supplies] for name, planned in plans.items() if planned.supplies}


def test_keys_go_to_different_builders_and_a_holder_spares_the_build():
    fleet = {
        "h1": observation(**DEEPEP),
        "h2": observation(**DEEPEP),
        "b1": observation({"gpus": gpus("sm_100")}, **DEEPEP),
    }
    assert duties(fleet) == {"h1": [True], "b1": [True]}
    for name, facts in (("old", {"toolkit.version": "12.8"}), ("x", {}), ("y", {})):
        fleet[name] = {**observation({**NO_GPU, **facts}, gpufabric_require_gpu=False, **DEEPEP), "builder": "only"}
    assert duties(fleet) == {"x": [True], "y": [True]}
    fleet["h2"]["observation"]["artifacts"] = [built(plan(**DEEPEP)).name]
    assert duties(fleet) == {"h2": [False], "x": [True]}


def test_the_fleet_is_held_to_the_commit_that_its_receipts_name():
    def holding(commit):
        receipt = {"digest": "", "version": "", "broken": None, "commits": {"/no/repo main": commit}}
        return observation(
            None, {"receipts": {"deepep": receipt}}, deepep_repo="/no/repo", deepep_version="main", **DEEPEP
        )

    plans = plan_fleet({"a": holding("1" * 40), "b": holding("2" * 40), "c": holding("2" * 40)}, resolver=Resolver())
    assert {built(planned).recipe["source"]["commit"] for planned in plans.values()} == {"2" * 40}


@pytest.mark.parametrize("saved", [PATCH.encode("utf-8-sig"), PATCH.replace("\n", "\r\n").encode("utf-16")])
def test_a_patch_is_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "p").write_bytes(saved)
    assert read_patch(tmp_path / "p") == PATCH


def test_a_patch_of_a_crlf_file_keeps_its_crs(tmp_path):
    patch = PATCH.replace("-a\n+b\n", "-a\r\n+b\r\n")
    (tmp_path / "p").write_bytes(patch.encode())
    assert read_patch(tmp_path / "p") == patch


@pytest.mark.parametrize("last", [" context", "-gone", "\\ No newline at end of file", "-- \n2.39.5"])
def test_a_patch_may_lose_its_last_line_break_where_nothing_can_be_missing(tmp_path, last):
    (tmp_path / "p").write_text(PATCH + last)
    assert read_patch(tmp_path / "p") == f"{PATCH}{last}\n"


@pytest.mark.parametrize("last", ["+SECS 7", "diff --gi", "--- a/y", "@@ -1"])
def test_a_patch_that_may_be_cut_off_is_refused(tmp_path, last):
    (tmp_path / "p").write_text(PATCH + last)
    assert "may be cut off" in text(plan(deepep_patches=str(tmp_path / "p"), **DEEPEP))


@pytest.mark.parametrize(
    ("name", "value"),
    [("patches", None), ("edits", [EDIT]), ("cpu_timeout", 7), ("build_env", {"A": 1}), ("editable", True)],
)
def test_a_prebuilt_wheel_takes_no_setting_of_a_build(tmp_path, name, value):
    (tmp_path / "p").write_text(PATCH)
    setting = {f"deepep_{name}": value or str(tmp_path / "p")}
    refused = plan(deepep_wheel="sgl-deep-ep==0.1.2.post1", **setting, **DEEPEP)
    assert (problems(refused), refused.runnable) == ({"bad_setting": "error"}, [])
    assert f"deepep_{name} cannot change sgl-deep-ep==0.1.2.post1" in text(refused)


def test_an_edit_keeps_its_white_space(tmp_path):
    (edit,) = built(plan(deepep_edits=[EDIT], **DEEPEP)).recipe["edits"]
    (tmp_path / "a").write_text("SECS 100\n")
    with pytest.raises(Problem, match="matches nothing"):
        apply_edit(tmp_path, **edit)


@pytest.mark.parametrize("more", [{}, {"deepep_preset": "v2"}, {"deepep_version": "a" * 40}])
def test_a_node_that_was_built_with_stripped_edits_compiles_nothing_unasked(more):
    held = receipts(plan(deepep_edits=[{key: part.strip() for key, part in EDIT.items()}], **more, **DEEPEP))
    kept = plan(None, {"receipts": held}, deepep_edits=[EDIT], **more, **DEEPEP)
    assert (kept.runnable, problems(kept)["newer_default"]) == ([], "info")
