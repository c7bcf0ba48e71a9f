"""The builder's check, with this machine's real compiler."""

import subprocess
import sys
from dataclasses import asdict

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._build.cures import cure_for_error
from ansible_collections.gpufabric.stack.plugins.module_utils._build.log import first_error
from ansible_collections.gpufabric.stack.plugins.module_utils._build.prerequisites import TORCH_HEADERS, Prerequisites, refuse_other_source
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.plugin_utils._recipes.builds import Requirements


@pytest.fixture
def meet(tmp_path):
    def check(env=None, **requires):
        host = {"name": "gpu01", "python": sys.executable, "values": {"TOOLKIT": str(tmp_path / "cuda")}}
        prerequisites = Prerequisites(asdict(Requirements(**requires)), host, tmp_path, None)
        return prerequisites.meet({"PYTHONPATH": str(tmp_path / "site"), **(env or {})})

    return check


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def refusal(check, *arguments, **options):
    with pytest.raises(Problem) as caught:
        check(*arguments, **options)
    return " ".join(caught.value.finding)


def test_all_that_is_missing_is_named_at_once_with_its_cure(meet):
    message = refusal(meet, headers=["vector", "elfutils/absent.h", "absent.h"], libraries=["m", "absent"])
    assert "the build needs elfutils/absent.h, absent.h, libabsent, which gpu01 lacks" in message
    assert "The package libdw-dev provides elfutils/absent.h. Install it on gpu01" in message


@pytest.mark.parametrize(
    ("env", "standard", "words"),
    [({"CXX": "g++-98"}, 17, "g++-98: No such file"), ({}, 97, "Set gpufabric_gcc to a later version")],
)
def test_a_compiler_that_is_absent_or_too_old(meet, env, standard, words):
    assert words in refusal(meet, env, cxx_standard=standard)


def test_a_gcc_that_nvcc_refuses_is_found_before_the_build(meet, tmp_path):
    error = "error: #error -- unsupported GNU version! gcc versions later than 11 are not supported!"
    put(tmp_path / "cuda/bin/nvcc", f"#!/bin/sh\necho '{error}' >&2\nexit 1\n").chmod(0o755)
    assert "This toolkit's nvcc needs gpufabric_gcc=11." in refusal(meet, nvcc=True)


def test_torch_lends_only_the_headers_that_the_toolkit_lacks(meet, tmp_path):
    for name in (*TORCH_HEADERS, "cublas_api.h", "cuda_runtime.h"):
        put(tmp_path / "site/nvidia/cu13/include" / name)
    put(tmp_path / "cuda/include/cusparse.h")
    own, borrowed = meet({"CPATH": "/cccl"}, torch=True)["CPATH"].split(":")
    assert own == "/cccl"
    lent = sorted(path.name for path in (tmp_path / borrowed).glob("*.h"))
    assert lent == ["cublas_api.h", "cublas_v2.h", "cusolverDn.h"]


def test_a_header_that_neither_has_names_nvidias_package(meet):
    assert "cusparse.h is in NVIDIA's package libcusparse-dev" in refusal(meet, torch=True)


def test_a_toolkit_before_12_9_links_its_older_nvtx(meet, tmp_path):
    older = put(tmp_path / "cuda/lib64/libnvToolsExt.so")
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", older], check=True)
    folder = meet(libraries=["nvtx3interop"])["LIBRARY_PATH"].rpartition(":")[2]
    assert (tmp_path / folder / "libnvtx3interop.so").resolve() == older


def test_a_source_of_another_kind_is_told_by_its_files(tmp_path):
    put(tmp_path / "csrc/new.cpp")
    refuse_other_source(tmp_path, {"csrc/old.cpp": "Choose v1."})
    assert "it has csrc/new.cpp Choose v2." in refusal(refuse_other_source, tmp_path, {"csrc/new.cpp": "Choose v2."})


@pytest.mark.parametrize(
    ("source", "option", "cure"),
    [
        ("#include <elfutils/absent.h>", "-c", "The package libdw-dev provides elfutils/absent.h"),
        ("#include <deep_jit/absent.hpp>", "-c", "An archive has no submodules"),
        ("int main() {}", "-l:libabsent.so.3", "the package that provides libabsent on gpu01"),
        ("int main() { return }", "-c", None),
    ],
)
def test_the_compilers_own_error_gets_its_cure(tmp_path, source, option, cure):
    command = ["c++", put(tmp_path / "a.cpp", source + "\n"), option]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stderr
    found = cure_for_error(first_error(said.splitlines()), "gpu01")
    assert cure in found if cure else found is None


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        (
            "error: #error -- unsupported GNU version! gcc versions later than 13 are not supported!",
            "gpufabric_gcc=13",
        ),
        ("exception.hpp:9:10: fatal error: format: No such file or directory", "<format> came with GCC 13"),
        ("c++: fatal error: Killed signal terminated program cc1plus", "Lower gpufabric_build_jobs"),
        ("a.hip:1:10: fatal error: 'numa.h' file not found", "libnuma-dev"),
        ("ModuleNotFoundError: No module named 'pybind11'", "The build imports pybind11"),
    ],
)
def test_other_known_causes(line, cure):
    assert cure in cure_for_error(first_error(["compiling", line]), "gpu01")
