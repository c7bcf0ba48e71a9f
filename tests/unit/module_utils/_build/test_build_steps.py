import subprocess

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._build.log import first_error
from ansible_collections.gpufabric.stack.plugins.module_utils._build.resources import job_count, require_disk
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.module_utils._base.elf import Library, read_library, require_no_build_folder
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._python.proof import prove
from ansible_collections.gpufabric.stack.plugins.module_utils._fetch.sources import fetch_tree
from ansible_collections.gpufabric.stack.plugins.module_utils._base.trees import digest_of
from hypothesis import given
from hypothesis import strategies as st
from support.lab.projects import Project


@pytest.mark.parametrize(
    "cause",
    [
        'kernels.cu(12): error: identifier "x" is undefined',
        "a.cpp:3:10: fatal error: cuda/std/tuple: No such file or directory",
        "nvcc fatal   : Unsupported gpu architecture 'compute_70'",
        "ld: b.o: undefined reference to `nvshmemi_ibgda_device_state_d'",
        "CMake Error at CMakeLists.txt:9 (find_package):",
        "subprocess.CalledProcessError: Command sh returned 2",
        "AssertionError: Cannot find package: nccl",
    ],
)
def test_the_first_real_error_is_found(cause):
    noise = ["[1/9] nvcc -Werror -DERROR: x", "warning: error: is a poor name", *["compiling"] * 5000]
    log = [*noise, cause, "  detail", "ninja: build stopped", *noise, "error: subprocess-exited-with-error"]
    assert first_error(log).splitlines()[:3] == [cause, "detail", "ninja: build stopped"]


@given(st.lists(st.text()))
def test_the_excerpt_is_always_short(lines):
    assert len(first_error(lines)) < 1600


def test_jobs_follow_memory_and_a_full_disk_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64))
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text(f"MemAvailable:   {41 << 20} kB\n")
    assert [job_count(need, Sysroot(str(tmp_path))) for need in (100, 4096, 100_000)] == [64, 10, 1]
    with pytest.raises(Problem, match="too little free disk"):
        require_disk(tmp_path, 1 << 40)


@pytest.fixture
def library(tmp_path):
    command = [
        "gcc",
        "-shared",
        "-xc",
        "-",
        "-Wl,--no-as-needed",
        "-lm",
        "-Wl,-rpath,$ORIGIN",
        "-o",
        tmp_path / "ext.so",
    ]
    subprocess.run(command, input=b"int f;", check=True)
    return tmp_path / "ext.so"


def test_a_library_is_read_and_a_cut_one_is_refused(library):
    assert read_library(library) == Library(["libm.so.6", "libc.so.6"], ["$ORIGIN"], set(), set())
    with pytest.raises(Problem, match="in its build folder"):
        require_no_build_folder(library, Library([], ["/b/work-x/tree/source"], set(), set()))
    for size in (0, 10, 3000):
        library.with_name("cut.so").write_bytes(library.read_bytes()[:size])
        with pytest.raises(Problem, match="no usable library"):
            read_library(library.with_name("cut.so"))


def test_machine_code_runs_within_its_major_and_ptx_on_anything_later():
    assert [Library([], [], {100}, set()).runs_on(arch) for arch in (90, 100, 103, 120)] == [False, True, True, False]
    assert [Library([], [], set(), {90}).runs_on(arch) for arch in (80, 100)] == [False, True]


def test_the_proof_refuses_a_missing_arch_and_another_torchs_wheel(library):
    proof = {"torch": "2.11.0+cu130", "libraries": ["ext.so"], "nvshmem": None, "archs": [90]}
    with pytest.raises(Problem, match=r"ext\.so has no code for sm_90"):
        prove("python", library.parent, proof)
    (library.parent / "a-1.dist-info").mkdir()
    (library.parent / "a-1.dist-info/METADATA").write_text("Requires-Dist: torch==2.13.0\n")
    with pytest.raises(Problem, match=r"torch 2\.13\.0, and the environment has torch 2\.11\.0"):
        prove("python", library.parent, proof)


def test_a_mirror_and_a_folder_on_the_node_give_the_same_tree(tmp_path):
    project = Project("pplx", tmp_path)
    context = Context({"mirrors": {"file:///nowhere/": f"{tmp_path.as_uri()}/"}})
    fetch_tree(context, {"type": "git", "url": "file:///nowhere/pplx.git", "commit": project.commit}, tmp_path / "a")
    (project.checkout / "build").mkdir()
    (project.checkout / "build/stale.o").touch()
    fetch_tree(context, {"type": "path", "path": str(project.checkout), "is_folder": True}, tmp_path / "b")
    assert digest_of(tmp_path / "a") == digest_of(tmp_path / "b") == digest_of(project.checkout)
    assert not (tmp_path / "b/build").exists()
