import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.aiter.revision import choose_stage
from support.fleet import SITE, gpus, plan, problems, receipts, text

A, B = "a" * 40, "b" * 40
OLD = ["gfx942", "gfx942-rocm700", "gfx950"]
NEW = [f"{arch}{rocm}" for arch in ("gfx942", "gfx950") for rocm in ("", "-rocm720", "-rocm724", "-rocm1000")]
ROCM = {
    "platform": "rocm",
    "toolkit": {"kind": "rocm", "home": "/opt/rocm", "version": "7.0", "archs": None, "cccl": None, "compat": None},
    "gpus": gpus("gfx942"),
    "python.torch": {"version": "2.9.0", "cuda": None, "hip": "7.0.0", "archs": None, "requires": {}},
}
SEEN = {
    **dict.fromkeys(["installed", "image_stage", "on_pythonpath", "script", "warmup"]),
    "jit": {},
    "rocm": "7.0.2-56",
    "dockerfile": {"path": "/src/rocm.Dockerfile", "pins": {"gfx942": "v0.1.4", "gfx942-rocm700": A, "gfx950": B}},
}
IMAGES = {"folder": "/src/aiter/aiter", "genuine": True, "distribution": "amd-aiter", "version": "0.1.0", "commit": A}
WITH_IMAGES = {"python.packages": {"amd-aiter": {"version": "0.1.0", "location": SITE}}}
JIT = {"exists": True, "kernels": 1, "older_than_aiter": False, "built_for": None, "locks": [], "holder": None}


def alone(facts=None, seen=None, held=None, **settings):
    answer = {"aiter": {**SEEN, **(seen or {})}, "receipts": held or {}}
    return plan({**ROCM, **(facts or {})}, answer, **{"gpufabric_components": "aiter", **settings})


@pytest.mark.parametrize(
    ("stages", "arch", "rocm", "image", "stage"),
    [
        (OLD, "gfx942", (6, 3, 0), None, "gfx942"),
        (OLD, "gfx942", (7, 0, 2), "gfx942", "gfx942-rocm700"),
        (OLD, "gfx950", (7, 0, 0), None, "gfx950"),
        (OLD, "gfx90a", (7, 0, 0), None, None),
        (NEW, "gfx942", (7, 0, 0), "gfx942-rocm700", "gfx942"),
        (NEW, "gfx950", (7, 2, 1), None, "gfx950-rocm720"),
        (NEW, "gfx950", (7, 2, 4), "gfx942-rocm720", "gfx950-rocm724"),
        (NEW, "gfx950", (7, 2), "gfx950-rocm724", "gfx950-rocm724"),
        (NEW, "gfx950", (10, 0, 0), None, "gfx950-rocm1000"),
        (NEW, "gfx950", (7, 3, 0), None, None),
        (NEW, "gfx950", (), None, None),
        (OLD, "gfx950", (), None, "gfx950"),
    ],
)
def test_the_stage_follows_arch_and_rocm(stages, arch, rocm, image, stage):
    assert choose_stage(stages, arch, rocm, image) == stage


@pytest.mark.parametrize(("arch", "commit"), [("gfx942", A), ("gfx950", B)])
def test_each_arch_is_built_at_its_own_pin(arch, commit):
    recipe = alone({"gpus": gpus(arch)}).decisions["aiter"].step.artifact.recipe
    assert (recipe["source"]["commit"], recipe["env"]["GPU_ARCHS"]) == (commit, arch)


def test_auto_takes_it_only_when_it_is_configured():
    assert "aiter" not in alone(gpufabric_components="auto").with_state("pending")
    assert "aiter" in alone(gpufabric_components="auto", aiter_version=A).with_state("pending")
    assert "aiter" not in plan(aiter_version=A).with_state("pending")


@pytest.mark.parametrize(
    ("facts", "seen", "finding", "words"),
    [
        ({"gpus": gpus("gfx908")}, {}, "arch_unsupported", "gfx908"),
        ({"gpus": gpus(None)}, {}, "arch_unsupported", "unknown"),
        ({"gpus": gpus("gfx90a")}, {}, "aiter_unpinned", "gfx90a on ROCm 7.0.2"),
        ({"gpus": gpus("gfx942", "gfx950")}, {}, "aiter_unpinned", "no single"),
        ({}, {"dockerfile": None}, "aiter_unpinned", "aiter_version"),
        ({}, {"dockerfile": {"path": "/x", "error": "no such file"}}, "aiter_unpinned", "no such file"),
        ({"python.torch": None}, {}, "torch_missing", "ROCm"),
        ({}, {"installed": {**IMAGES, "genuine": False}}, "foreign_install", "another project"),
    ],
)
def test_refusals(facts, seen, finding, words):
    planned = alone(facts, seen)
    assert problems(planned)[finding] == "error"
    assert words in text(planned)


@pytest.mark.parametrize(
    ("seen", "settings", "kept"),
    [
        ({}, {}, True),
        ({}, {"aiter_version": A[:8]}, True),
        ({}, {"aiter_version": B}, False),
        ({}, {"gpufabric_rebuild": "aiter"}, False),
        ({"image_stage": "gfx950"}, {}, False),
        ({"installed": {**IMAGES, "commit": None}}, {}, False),
    ],
)
def test_the_images_aiter_is_kept_only_at_the_wanted_commit(seen, settings, kept):
    step = alone(WITH_IMAGES, {"installed": IMAGES, **seen}, **settings).decisions["aiter"].step
    assert (step.artifact is None) == kept
    assert kept or step.parameters["package"]["replaces"] == ["amd-aiter"]


@pytest.mark.parametrize(
    ("jit", "state", "warned"),
    [
        ({}, "current", False),
        ({"locks": ["build/lock_a"], "holder": "gone"}, "pending", False),
        ({"locks": ["build/lock_a"], "holder": "running"}, "current", False),
        ({"locks": ["build/lock_a"], "holder": "unknown"}, "current", True),
        ({"built_for": {"torch": "2.8"}}, "deferred", False),
    ],
)
def test_a_busy_node_loses_dead_locks_and_nothing_else(jit, state, warned):
    busy = {"busy": {"state": True, "reasons": ["a job"]}}
    planned = alone(busy, {"jit": {"/jit": {**JIT, **jit}}}, receipts(alone()))
    assert (planned.decisions["aiter"].state, "aiter_locks" in problems(planned)) == (state, warned)


def on_rocm(version, **facts):
    return {"toolkit": {**ROCM["toolkit"], "version": version}, **facts}


def dockerfile(pins, *edits):
    return {"dockerfile": {"path": "/src/rocm.Dockerfile", "pins": pins, "edits": list(edits)}, "rocm": ""}


def test_a_rocm_without_a_stage_gets_the_pin_only_if_all_stages_agree():
    agreed = alone(on_rocm("7.14"), dockerfile(dict.fromkeys(NEW, A)))
    assert agreed.decisions["aiter"].step.artifact.recipe["source"]["commit"] == A
    assert "gfx942 on ROCm 7.14" in text(alone(on_rocm("7.14"), dockerfile({**dict.fromkeys(NEW, A), "gfx942": B})))


def test_a_build_from_when_rocms_version_was_unread_is_kept_unless_its_pin_was_wrong():
    held = receipts(alone(on_rocm(None), aiter_version=A))
    for commit, state in ((A, "current"), (B, "pending")):
        seen = dockerfile({"gfx942": A, "gfx942-rocm1000": commit})
        assert alone(on_rocm("10.0"), seen, held).decisions["aiter"].state == state


def test_a_build_that_lacks_sglangs_changes_says_so(tmp_path):
    seen = dockerfile({"gfx942": A, "gfx1250": B}, {"arch": "gfx1250", "edit": "git revert 8d581370b"})
    gfx1250 = {"gpus": gpus("gfx1250")}
    assert problems(alone(gfx1250, seen)) == {"aiter_unpatched": "warning"}
    assert "git revert 8d581370b" in text(alone(gfx1250, seen))
    (tmp_path / "own.patch").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
    images = {**seen, "installed": {**IMAGES, "commit": B}}
    assert problems(alone(None, seen)) == {}
    assert problems(alone(gfx1250, seen, aiter_version=A)) == {}
    assert problems(alone(gfx1250, seen, aiter_patches=[str(tmp_path / "own.patch")])) == {}
    assert problems(alone({**gfx1250, **WITH_IMAGES}, images)) == {}


def test_gfx1250_keeps_ck_for_run_time_and_prebuilds_none_of_it_at_sglangs_pin():
    gfx1250, seen = {"gpus": gpus("gfx1250")}, dockerfile({"gfx1250": B})
    assert "ENABLE_CK" not in alone(gfx1250, seen).decisions["aiter"].step.artifact.recipe["env"]
    assert problems(alone(gfx1250, seen, aiter_prebuild=1)) == {"arch_unsupported": "error"}
    own = alone(gfx1250, seen, aiter_prebuild=1, aiter_version=B)
    assert alone(gfx1250, seen, receipts(own), aiter_prebuild=1).decisions["aiter"].state == "current"
