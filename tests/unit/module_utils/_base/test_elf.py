import subprocess

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.elf import (
    Library,
    read_library,
    require_no_build_folder,
)
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem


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
