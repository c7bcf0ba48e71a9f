import os

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.records import Toolkits
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.toolkits import read_toolkits
from support.facts import checked

NVCC = """#!/bin/sh
[ "$1" = --version ] && echo "Cuda compilation tools, release %s, V0" || printf 'sm_80\\nsm_90\\n'
"""
SAVED = {
    "usr/local/cuda-12.8/version.json": '{"cuda": {"name": "CUDA SDK", "version": "12.8.20250101"}}',
    "usr/local/cuda-12.10/include/cuda.h": "#define CUDA_VERSION 12100\n",
    "usr/local/cuda-12.10/include/cccl/cuda/std/tuple": "",
    "usr/local/cuda-12.10/compat/libcuda.so.1": "",
    "usr/local/cuda-13.0/lib64/libcudart.so.13": "",
    "opt/rocm/.info/version": "6.4.1-83\n",
    "opt/rocm/amdgcn/bitcode/oclc_isa_version_942.bc": "",
}


def read(root="/", platform="cuda", cuda=None):
    unknown = {}
    found = read_toolkits(Sysroot(str(root)), platform, {"cuda": cuda and str(cuda), "rocm": None}, 20, unknown)
    return checked(Toolkits, found), unknown


def test_the_newest_folder_of_the_platform_is_chosen(tmp_path, put):
    facts = read(put(tmp_path, SAVED))[0]
    home = "/usr/local/cuda-12.10"
    assert [toolkit["version"] for toolkit in facts["toolkits"]] == ["12.10", "12.8", "6.4"]
    assert [facts["toolkit"][key] for key in ("home", "cccl", "compat")] == [
        home,
        f"{home}/include/cccl",
        f"{home}/compat",
    ]
    assert read(tmp_path, "rocm")[0]["toolkit"]["archs"] == ["gfx942"]


@pytest.mark.parametrize("setting", ["/usr/local/cuda-13.0", "/missing", "usr/local/cuda-12.8"])
def test_a_wrong_setting_never_gives_another_toolkit(tmp_path, put, setting):
    facts, unknown = read(put(tmp_path, SAVED), cuda=setting)
    assert (facts["toolkit"], len(facts["toolkits"])) == (None, 3)
    assert setting in unknown["toolkit"]


def test_setting_then_variable_then_path(tmp_path, put, monkeypatch):
    versions = {"a": "1.1", "b": "1.2", "c": "1.3", "wrapper": "1.3"}
    put(tmp_path, {f"{name}/bin/nvcc": NVCC % version for name, version in versions.items()})
    monkeypatch.setenv("CUDA_HOME", f"{tmp_path}/b/")
    monkeypatch.setenv("PATH", ":".join(f"{tmp_path}/{name}/bin" for name in versions))
    facts = read(cuda=tmp_path / "a")[0]
    ours = [(one["source"], one["version"]) for one in facts["toolkits"] if one["home"].startswith(str(tmp_path))]
    assert ours == [("setting", "1.1"), ("CUDA_HOME", "1.2"), ("PATH", "1.3")]
    assert (facts["toolkit"]["version"], facts["toolkit"]["archs"]) == ("1.1", ["sm_80", "sm_90"])


def test_a_broken_nvcc_leaves_the_version_of_the_headers(tmp_path, put):
    put(tmp_path, {"bin/nvcc": "#!/bin/sh\necho broken >&2; exit 1", "include/cuda.h": "#define CUDA_VERSION 11080"})
    facts, unknown = read(cuda=tmp_path)
    assert (facts["toolkit"]["version"], facts["toolkit"]["archs"]) == ("11.8", None)
    assert unknown["toolkit.archs"] == "nvcc: broken"


@pytest.mark.parametrize("theirs", ["cuda", "cuda/bin/nvcc"])
def test_a_users_nvcc_runs_as_that_user(public_folder, put, theirs):
    put(public_folder, {"cuda/bin/nvcc": NVCC % "$(id -u).0"})
    os.chown(public_folder / theirs, 54321, 54321)
    assert read(cuda=public_folder / "cuda")[0]["toolkit"]["version"] == "54321.0"


def rocm_cores(root, put, linked):
    """As in ROCm/TheRock#4160. Only a full install has the links, and /opt/rocm has no .info."""
    for version in ("7.14", "10.0"):
        files = {
            ".info/version": f"{version}.1",
            "bin/hipcc": "",
            "lib/llvm/amdgcn/bitcode/oclc_isa_version_950.bc": "",
        }
        put(root / f"opt/rocm/core-{version}", files)
    for name, target in {"core": "core-7.14", "bin": "core-7.14/bin", "lib": "core-7.14/lib"}.items() if linked else ():
        (root / "opt/rocm" / name).symlink_to(f"/opt/rocm/{target}")
    return root


@pytest.mark.parametrize(
    ("linked", "found"),
    [
        (True, [("/opt/rocm", "7.14"), ("/opt/rocm/core-10.0", "10.0")]),
        (False, [("/opt/rocm/core-10.0", "10.0"), ("/opt/rocm/core-7.14", "7.14")]),
    ],
)
def test_rocm_in_core_folders(tmp_path, put, linked, found):
    facts, unknown = read(rocm_cores(tmp_path, put, linked), "rocm")
    assert [(toolkit["home"], toolkit["version"]) for toolkit in facts["toolkits"]] == found
    assert (facts["toolkit"]["home"], facts["toolkit"]["archs"], unknown) == (found[0][0], ["gfx950"], {})
