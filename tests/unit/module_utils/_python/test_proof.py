"""What an import may touch, and what it may link."""

import os
import subprocess
import sys

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.package import links_of
from ansible_collections.gpufabric.stack.plugins.module_utils._python.proof import prove

PROOF = {
    **dict.fromkeys(["torch", "nvshmem", "driver_stub"]),
    **{"modules": ["package"], "libraries": [], "archs": [], "env": {}, "import_needs_gpu": False},
}


@pytest.fixture
def site(tmp_path):
    (tmp_path / "stage/site").mkdir(parents=True)
    (tmp_path / "stage/site/package.py").touch()
    return tmp_path / "stage/site"


def compile_library(path, source, *options):
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", path, "-x", "c", "-", *options], input=source.encode(), check=True)


def test_an_import_writes_into_the_stage_and_no_home(site, tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "user"))
    lines = ["import os", "os.makedirs(os.path.expanduser('~/a'))", "os.makedirs(os.environ['XDG_CACHE_HOME'] + '/b')"]
    (site / "package.py").write_text("\n".join(lines))
    prove(sys.executable, site, PROOF, [])
    assert sorted(os.listdir(site.with_name("home"))) == ["a", "b"]
    assert not (tmp_path / "user").exists()


def test_nvml_has_its_stub_where_there_is_no_driver(site, tmp_path):
    stub = tmp_path / "libnvidia-ml.so"
    compile_library(stub, "int nvmlInit_v2(void) { return 9; }", "-Wl,-soname,libnvidia-ml.so.1")
    user = "int nvmlInit_v2(void); int start(void) { return nvmlInit_v2(); }"
    compile_library(site / "a.abi3.so", user, f"-L{tmp_path}", "-lnvidia-ml")
    (site / "package.py").write_text("open(__file__ + '.imported', 'w').close()")
    prove(sys.executable, site, {**PROOF, "libraries": ["a.abi3.so"], "driver_stub": str(tmp_path / "libcuda.so")}, [])
    assert (site / "package.py.imported").exists()


def test_only_a_component_that_says_so_may_have_nvshmem_linked_in(site):
    compile_library(site / "a.abi3.so", "int nvshmem_my_pe(void) { return 0; }")
    proof = {**PROOF, "libraries": ["a.abi3.so"], "nvshmem": "3.4.5"}
    prove(sys.executable, site, proof, links_of({**proof, "static_nvshmem": True}))
    with pytest.raises(Problem, match="built without NVSHMEM"):
        prove(sys.executable, site, proof, links_of(proof))


def test_the_nvshmem_that_loads_must_be_the_one_that_was_built_against(site, tmp_path):
    host = tmp_path / "libnvshmem_host.so.3"
    answer = "void nvshmemx_vendor_get_version_info(int *a, int *b, int *c) { *a = 3; *b = 4; *c = 5; }"
    compile_library(host, answer, f"-Wl,-soname,{host.name}")
    link = ["-Wl,--no-as-needed", f"-L{tmp_path}", f"-l:{host.name}", f"-Wl,-rpath,{tmp_path}"]
    compile_library(site / "a.abi3.so", "int f;", *link)
    proof = {**PROOF, "libraries": ["a.abi3.so"], "nvshmem": "3.4.5"}
    prove(sys.executable, site, proof, links_of(proof))
    with pytest.raises(Problem) as caught:
        prove(sys.executable, site, proof, links_of({**proof, "nvshmem": "3.5.19"}))
    assert (caught.value.finding.id, caught.value.finding.evidence) == ("nvshmem_mismatch", f"{host} is 3.4.5")


def test_the_proof_refuses_a_missing_arch_and_another_torchs_wheel(site):
    compile_library(site / "ext.so", "int f;")
    proof = {"torch": "2.11.0+cu130", "libraries": ["ext.so"], "nvshmem": None, "archs": [90]}
    with pytest.raises(Problem, match=r"ext\.so has no code for sm_90"):
        prove("python", site, proof, [])
    (site / "a-1.dist-info").mkdir()
    (site / "a-1.dist-info/METADATA").write_text("Requires-Dist: torch==2.13.0\n")
    with pytest.raises(Problem, match=r"torch 2\.13\.0, and the environment has torch 2\.11\.0"):
        prove("python", site, proof, [])


@pytest.mark.parametrize(
    ("symbol", "cure"), [("ncclDevCommCreate", "Set python_env_nccl"), ("_ZN3c104cuda5checkEv", "for another torch")]
)
def test_a_symbol_that_is_missing_names_its_library(site, symbol, cure):
    compile_library(site / "ext.abi3.so", f"void {symbol}(void); void use(void) {{ {symbol}(); }}")
    with pytest.raises(Problem) as caught:
        prove(sys.executable, site, {**PROOF, "libraries": ["ext.abi3.so"]}, [])
    assert cure in caught.value.finding.remedy


@pytest.mark.parametrize("in_conda", [True, False])
def test_a_runtime_library_that_is_too_old_is_named_with_its_upgrade(site, tmp_path, in_conda):
    runtime, versions = tmp_path / "env/lib/libstdc++.so.99", tmp_path / "versions"
    runtime.parent.mkdir(parents=True)
    if in_conda:
        (tmp_path / "env/conda-meta").mkdir()

    def install(version):
        versions.write_text(f"GLIBCXX_{version} {{ global: f; }};")
        compile_library(runtime, "void f(void) {}", f"-Wl,-soname,{runtime.name},--version-script,{versions}")

    install("3.4.30")
    link = [f"-L{runtime.parent}", f"-l:{runtime.name}", f"-Wl,-rpath,{runtime.parent}/../lib"]
    compile_library(site / "ext.abi3.so", "void f(void); void use(void) { f(); }", *link)
    install("3.4.28")
    with pytest.raises(Problem) as caught:
        prove(sys.executable, site, {**PROOF, "libraries": ["ext.abi3.so"]}, [])
    cure = (
        f"conda update -p {tmp_path}/env -c conda-forge libstdcxx-ng" if in_conda else f"{runtime} lacks GLIBCXX_3.4.30"
    )
    assert cure in caught.value.finding.remedy


@pytest.mark.parametrize(
    ("source", "evidence", "cure"),
    [
        ("import absent", "No module named 'absent'", "It imports absent."),
        (
            "import ctypes\ntry: ctypes.CDLL('libabsent.so.1')\nexcept OSError: raise OSError('Could not load')",
            "libabsent.so.1: cannot open",
            "Install what provides libabsent.so.1",
        ),
        ("raise ValueError('odd')", "ValueError: odd", "Choose a version"),
    ],
)
def test_every_failed_import_has_a_remedy(site, source, evidence, cure):
    (site / "package.py").write_text(source)
    with pytest.raises(Problem) as caught:
        prove(sys.executable, site, PROOF, [])
    assert evidence in caught.value.finding.evidence
    assert caught.value.finding.remedy.startswith(cure)
