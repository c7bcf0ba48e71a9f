"""What an import may touch, and what it may link."""

import os
import pwd
import subprocess
import sys

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.as_user import as_user
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import NOBODY, run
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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_program_of_another_user_gets_that_users_folders(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/root/.cache")
    account, show = pwd.getpwuid(NOBODY), ["printenv", "HOME", "USER", "XDG_CACHE_HOME"]
    assert run(show, uid=NOBODY).stdout.split() == [account.pw_dir, account.pw_name]
    assert as_user(NOBODY, lambda: run(show).stdout).split() == [account.pw_dir, account.pw_name]
    assert os.environ["XDG_CACHE_HOME"] == "/root/.cache"


def test_an_import_writes_into_the_stage_and_no_home(site, tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "user"))
    lines = ["import os", "os.makedirs(os.path.expanduser('~/a'))", "os.makedirs(os.environ['XDG_CACHE_HOME'] + '/b')"]
    (site / "package.py").write_text("\n".join(lines))
    prove(sys.executable, site, PROOF)
    assert sorted(os.listdir(site.with_name("home"))) == ["a", "b"]
    assert not (tmp_path / "user").exists()


def test_nvml_has_its_stub_where_there_is_no_driver(site, tmp_path):
    stub = tmp_path / "libnvidia-ml.so"
    compile_library(stub, "int nvmlInit_v2(void) { return 9; }", "-Wl,-soname,libnvidia-ml.so.1")
    user = "int nvmlInit_v2(void); int start(void) { return nvmlInit_v2(); }"
    compile_library(site / "a.abi3.so", user, f"-L{tmp_path}", "-lnvidia-ml")
    (site / "package.py").write_text("open(__file__ + '.imported', 'w').close()")
    prove(sys.executable, site, {**PROOF, "libraries": ["a.abi3.so"], "driver_stub": str(tmp_path / "libcuda.so")})
    assert (site / "package.py.imported").exists()


def test_only_a_component_that_says_so_may_have_nvshmem_linked_in(site):
    compile_library(site / "a.abi3.so", "int nvshmem_my_pe(void) { return 0; }")
    proof = {**PROOF, "libraries": ["a.abi3.so"], "nvshmem": "3.4.5"}
    prove(sys.executable, site, {**proof, "static_nvshmem": True})
    with pytest.raises(Problem, match="built without NVSHMEM"):
        prove(sys.executable, site, proof)


@pytest.mark.parametrize(
    ("symbol", "cure"), [("ncclDevCommCreate", "Set python_env_nccl"), ("_ZN3c104cuda5checkEv", "for another torch")]
)
def test_a_symbol_that_is_missing_names_its_library(site, symbol, cure):
    compile_library(site / "ext.abi3.so", f"void {symbol}(void); void use(void) {{ {symbol}(); }}")
    with pytest.raises(Problem) as caught:
        prove(sys.executable, site, {**PROOF, "libraries": ["ext.abi3.so"]})
    assert cure in caught.value.finding.remedy
