"""Each failed upgrade ends with a clear message, and with the old install intact."""

import pytest
from support.lab.building import HOLD, SITE, builds, evaluate, settings, timeout_patch

KERNEL = "csrc/kernels/configs.cuh"


@pytest.fixture(scope="module")
def installed(module_lab):
    node, deepep = module_lab.add("gpu01", torch=True), module_lab.project("deepep")
    patch = module_lab.folder / "timeout.patch"
    patch.write_bytes(timeout_patch(7, deepep).replace("\n", "\r\n").encode("utf-8-sig"))
    good = settings(module_lab, project=deepep, deepep_patches=[patch], gpufabric_gcc=12)
    module_lab.play("site.yml", settings=good).succeeded()
    assert evaluate(node, "deep_ep", "deep_ep.cpu_timeout()") == "7"
    return node, deepep, good


@pytest.fixture
def upgrade(module_lab, installed):
    node, _deepep, good = installed
    before = node.fingerprint(f"{SITE}/_gpufabric", f"{SITE}/gpufabric-deepep.pth")

    def attempt(finding, during=lambda play: None, **changes):
        play = module_lab.start_play("site.yml", settings={**good, **changes})
        during(play)
        run = play.wait()
        assert (run.rc, run.states(node)["deepep"]) == (2, "failed"), run.output
        assert node.fingerprint(f"{SITE}/_gpufabric", f"{SITE}/gpufabric-deepep.pth") == before
        return run.finding(node, finding)

    return attempt


def test_deepep_with_a_wrong_checksum(installed, upgrade):
    url, sha256 = installed[1].archive()
    assert sha256 in upgrade("checksum_mismatch", deepep_repo=None, deepep_url=url, deepep_checksum="1" * 64)


def test_deepep_with_an_unknown_commit(upgrade):
    assert "has no revision abcdef1" in upgrade("unknown_revision", deepep_version="abcdef1")


def test_deepep_with_a_patch_that_does_not_apply(installed, upgrade):
    assert "timeout.patch does not apply" in upgrade("patch_failed", deepep_patches=installed[2]["deepep_patches"] * 2)


def test_deepep_with_an_edit_that_matches_nothing(upgrade):
    assert f"an edit of {KERNEL} matches nothing" in upgrade("edit_failed", deepep_cpu_timeout=5)


def test_deepep_with_a_compile_error(module_lab, installed, upgrade):
    earlier = len(builds(module_lab)["gpu01"])
    edit = {"path": KERNEL, "find": "#define NUM_CPU", "replace": "#error planted fault\n#define NUM_CPU"}
    message = upgrade("build_failed", deepep_edits=[edit])
    assert "#error planted fault" in message.splitlines()[1]
    assert len(message.splitlines()) < 10
    assert installed[0].exists(message.partition("log: ")[2].split()[0])
    assert len(builds(module_lab)["gpu01"]) == earlier + 1


def test_deepep_that_lacks_a_header_or_is_another_generation_compiles_nothing(module_lab, installed, upgrade):
    node, earlier = installed[0], builds(module_lab)
    node.run("mv", "/usr/include/infiniband/mlx5dv.h", "/root")
    message = upgrade("build_prerequisite", gpufabric_manage_system=False, deepep_build_env={"ATTEMPT": 1})
    node.run("mv", "/root/mlx5dv.h", "/usr/include/infiniband")
    assert "The package libibverbs-dev provides infiniband/mlx5dv.h. Install it on gpu01" in message

    newer = settings(module_lab, project=module_lab.project("deepep", "v2.5"), deepep_patches=None)
    assert "Set deepep_preset to v2 or v2.5" in upgrade("wrong_source", **newer)
    assert builds(module_lab) == earlier


def test_deepep_with_a_killed_build(installed, upgrade):
    node = installed[0]

    def kill_each_attempt(play):
        for attempt in range(len(node.builds()), len(node.builds()) + 2):
            play.until(lambda attempt=attempt: len(node.builds()) > attempt)
            node.run("pkill", "-KILL", "--uid", "alice")

    node.write(HOLD, "")
    assert "the build was killed" in upgrade("build_killed", kill_each_attempt, deepep_build_env={"ATTEMPT": 2})
    node.run("rm", HOLD)


def test_deepep_with_a_wheel_that_does_not_import(installed, upgrade):
    edit = {"path": "deep_ep/__init__.py", "find": "STAND_IN = True", "replace": "import planted_fault"}
    assert "No module named 'planted_fault'" in upgrade("import_failed", deepep_edits=[edit])
    assert evaluate(installed[0], "deep_ep", "deep_ep.cpu_timeout()") == "7"


def test_deepep_built_silently_without_nvshmem(upgrade):
    edit = {"path": "setup.py", "find": "import os\n", "replace": WITHOUT_NVSHMEM}
    assert "was built without NVSHMEM" in upgrade("built_without_nvshmem", deepep_edits=[edit])


WITHOUT_NVSHMEM = "import os, sys\ndel os.environ['NVSHMEM_DIR']\nsys.modules['nvidia.nvshmem'] = None\n"
