"""What an operator waits for and sees in a first run and an upgrade."""

import re

import pytest
from support.lab.building import BUILT, HOLD, SITE, builds, default_settings, evaluate, settings, timeout_patch
from support.lab.play import ALL_TASKS

pytestmark = pytest.mark.thorough


def test_builds_run_side_by_side_after_what_they_link_in_at_most_40_tasks(lab):
    nodes = [lab.add(f"gpu0{number}", torch=True) for number in (1, 2, 3)]
    for node in nodes:
        node.write(HOLD, "")
    started = lab.start_play("site.yml", settings=default_settings(lab), env=ALL_TASKS)
    started.until(lambda: len(builds(lab)) == 2)
    assert builds(lab) == {"gpu01": ["gdrcopy"], "gpu02": ["deepep"]}
    assert all(node.exists("/opt/gpufabric/receipts/nvshmem.json") for node in nodes)
    nodes[0].run("rm", HOLD)
    started.until(lambda: len(builds(lab)) == 3)  # while DeepEP still compiles
    for node in nodes[1:]:
        node.run("rm", HOLD)
    result = started.wait().succeeded()
    assert result.report["counts"] == {"ready": 3}
    assert builds(lab) == {node.name: [name] for node, name in zip(nodes, BUILT, strict=True)}
    assert {name: host["builds"] for name, host in result.report["hosts"].items()} == builds(lab)
    nodes[0].run("grep", "libgdrapi", f"{SITE}/_gpufabric/mscclpp/current/mscclpp/lib/libmscclpp.so")
    assert len(result.tasks) <= 40, result.tasks


def test_a_terminal_shows_the_phases_a_failure_at_once_and_the_summary_last(lab):
    lab.add("gpu01", torch=True)
    lab.add("gpu02").stop()
    broken = lab.project("deepep")
    broken.change({"setup.py": 'raise SystemExit("error: no such kernel")'})
    wanted = settings(lab, "deepep", broken)
    result = lab.play("site.yml", settings=wanted, terminal=True, env={"ANSIBLE_NOCOLOR": "true"})
    lines = [line.strip() for line in result.output.splitlines() if line.strip()]
    assert result.rc != 0
    assert lines[1].startswith("ERROR gpu02: the node cannot be reached"), result.output
    in_order = (
        r"\d+:\d\d  Set up nvshmem",
        r"\[gpu01\] deepep-\w+: building; its log is /opt/gpufabric/logs/",
        "gpu01: the build of deepep failed\n +error: no such kernel",
        r"NOT OK \(apply\): ",
    )
    assert re.search(".*".join(in_order), result.output, re.DOTALL), result.output
    assert not re.search("^(TASK|PLAY|included|fatal)", result.output, re.MULTILINE), result.output
    assert "TASK [" not in lab.play("verify.yml", settings=wanted, terminal=True).output
    assert "TASK [" in lab.play("verify.yml", "-v", settings=wanted, terminal=True).output


def compiled_and_reused(node):
    cache = "/opt/gpufabric/build/ccache-deepep/$(id -u)"
    told = node.run("sh", "-ec", f"export CCACHE_DIR={cache}; ccache --print-stats; ccache -z >&2", user="alice")
    counts = {name: int(count) for name, count in map(str.split, told.stdout.splitlines())}
    return counts["cache_miss"] + counts["recache"], counts["direct_cache_hit"] + counts["preprocessed_cache_hit"]


def test_a_patch_compiles_only_what_it_touches_and_a_rebuild_everything(lab):
    node, project = lab.add("gpu01", torch=True), lab.project("deepep")
    wanted, patch = settings(lab, "deepep", project), lab.folder / "one.patch"
    lab.play("site.yml", settings=wanted).succeeded()
    files, reused = compiled_and_reused(node)
    assert files > 1
    assert reused == 0

    wanted["deepep_patches"] = [patch]
    patch.write_text("--- /dev/null\n+++ b/deep_ep/patched.py\n@@ -0,0 +1 @@\n+PATCHED = True\n")
    lab.play("site.yml", settings=wanted).succeeded()
    assert compiled_and_reused(node) == (0, files)
    assert evaluate(node, "deep_ep.patched", "deep_ep.patched.PATCHED") == "True"

    patch.write_text(timeout_patch(7, project))
    lab.play("site.yml", settings=wanted).succeeded()
    assert compiled_and_reused(node)[0] > 0
    assert evaluate(node, "deep_ep", "deep_ep.cpu_timeout()") == "7"

    for word in ("first", "second"):  # `nvcc -E` gives the same for both
        include = '#include "configs.cuh"'
        host_only = f'{include}\n#ifndef __CUDA_ARCH__\nconst char *mark = "{word} mark";\n#endif'
        wanted["deepep_edits"] = [{"path": "csrc/kernels/internode.cu", "find": include, "replace": host_only}]
        lab.play("site.yml", settings=wanted).succeeded()
        assert compiled_and_reused(node) == (1, files - 1)
        node.run("sh", "-c", f'grep "{word} mark" {SITE}/_gpufabric/deepep/current/deep_ep_cpp*.so')

    lab.play("site.yml", settings={**wanted, "gpufabric_rebuild": "deepep"}).succeeded()
    assert compiled_and_reused(node)[1] == 0

    lab.play("uninstall.yml", settings={**wanted, "gpufabric_components": "auto"}).succeeded()
    assert not node.exists("/opt/gpufabric")
    assert not node.exists("/usr/bin/ccache")
