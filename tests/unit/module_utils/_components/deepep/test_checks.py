import os
import subprocess
import venv
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._components.nvshmem import prefix as _nvshmem
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.python_env import read_python
from ansible_collections.gpufabric.stack.plugins.module_utils._python.proof import prove
from support.fleet import gpus, plan, problems
from support.host_faults import (
    DEEPEP,
    EFA,
    OWN_V1,
    PROPRIETARY,
    ROCE,
    V1,
    only,
    put,
    verify,
    with_ports,
)


@pytest.fixture(scope="module")
def users_env(tmp_path_factory):
    """An environment whose DeepEP has code for sm_75 only, and links an NVSHMEM 3.3.24 outside it."""
    root = tmp_path_factory.mktemp("env")
    venv.create(root, symlinks=True)
    site, lib = next(root.glob("lib/*/site-packages")), root / "nvshmem/lib"
    header = "".join(
        f"#define NVSHMEM_VENDOR_{p}_VERSION {n}\n" for p, n in (("MAJOR", 3), ("MINOR", 3), ("PATCH", 24))
    )
    fatbin = "{0xBA55ED50, 0x100001, 64, 0, 2, 64, 0, 0, 0, 0, 0, 75}"
    put(root, {"nvshmem/include/non_abi/nvshmem_version.h": header, "nvshmem/lib/README": ""})
    put(site, {"deep_ep/__init__.py": "raise SystemExit('imported')"})
    put(site, {"nvidia_nvshmem_cu13-3.4.5.dist-info/METADATA": "Version: 3.4.5"})
    put(root, {"a.c": f'__attribute__((section(".nv_fatbin"))) const unsigned image[20] = {fatbin};'})
    compiler, host = ["cc", "-shared", "-nostdlib", root / "a.c", "-o"], lib / _nvshmem.NVSHMEM_LIBRARY
    subprocess.run([*compiler, host, f"-Wl,-soname,{host.name}"], check=True)
    subprocess.run([*compiler, site / "deep_ep_cpp.so", f"-Wl,--no-as-needed,-rpath,{lib}", host], check=True)
    return read_python(str(root / "bin/python"))


def python_of(environment):
    return {f"python.{key}": environment[key] for key in ("deepep", "nvshmem", "packages")}


def test_an_nvshmem_that_can_fail_on_roce_is_named_there_only():
    linked = {"python.deepep": {**V1, "links_nvshmem": True}}
    assert "is 3.4.5, and the fix is in 3.5.19" in only(verify(ROCE, facts=linked), "nvshmem_fails_on_roce")
    assert verify(facts=linked) == {}
    assert verify(ROCE, facts={**linked, "python.nvshmem.version": "3.7.2"}) == {}
    assert verify(ROCE, facts={"python.deepep": {**V1, "generation": 2, "links_nvshmem": False}}) == {}


def test_sglangs_wheel_beside_a_newer_nvshmem_is_called_unproven_and_not_broken():
    wheel = {"python.packages": {"sgl-deep-ep": {"version": "0.1.3.post2", "location": "/opt/env"}}}
    facts = {**wheel, "python.deepep": {**V1, "links_nvshmem": True}, "python.nvshmem.version": "3.7.2"}
    assert "hangs with NVSHMEM 3.7.2" in only(verify(facts=facts), "deepep_wheel_unproven")


def test_any_installed_deepep_is_held_against_the_calls_of_vllm():
    def beside(vllm, *interface):
        packages = {"vllm": {"version": vllm, "location": "/opt/env", "requires": {}}}
        return verify(facts={"python.packages": packages, "python.deepep": {**V1, "interface": list(interface)}})

    assert "vLLM 0.35.0 passes enable_shrink to deep_ep.Buffer" in only(beside("0.35.0", "Buffer"), "deepep_unfit")
    assert beside("0.35.0", "Buffer", "enable_shrink") == beside("0.24.0", "Buffer") == {}


def test_deepep_and_nvshmem_go_as_a_pair():
    newer = {"python.nvshmem.version": "3.5.19"}
    assert problems(plan(newer, deepep_preset="hybrid-ep", **DEEPEP)) == {"nvshmem_incompatible": "error"}
    assert "is 3.5.19" in only(verify(facts={**OWN_V1, **newer}), "deepep_nvshmem_hangs")
    other_commit = {"python.packages": {"deep-ep": {"version": "1.2.1+0123abc", "location": "/opt/env"}}}
    assert verify(facts={**OWN_V1, **newer, **other_commit}) == {}


def test_code_for_another_arch(users_env, tmp_path):
    recipe = plan({"gpus": gpus("sm_100")}, **DEEPEP).decisions["deepep"].step.artifact.recipe
    assert recipe["env"]["TORCH_CUDA_ARCH_LIST"] == "10.0"
    os.link(users_env["deepep"]["extension"], tmp_path / "a.so")
    with pytest.raises(Problem, match="no code for sm_100"):
        prove("python3", tmp_path, {"torch": None, "libraries": ["a.so"], "nvshmem": None, "archs": [100]}, [])
    found = verify(facts={**python_of(users_env), "python.nvshmem": None})
    assert "has code for sm_75, and the GPUs are sm_90" in only(found, "deepep_wrong_arch")


def test_two_nvshmems(users_env):
    assert "nvshmem_differs_from_torch" in problems(plan(nvshmem_version="3.3.24", **DEEPEP))
    found = verify(facts={**python_of(users_env), "python.deepep": {**users_env["deepep"], "cubins": [90]}})
    assert "nvshmem/lib, which is 3.3.24" in only(found, "deepep_other_nvshmem")
    wheels = {f"nvidia-nvshmem-cu{n}": {"version": v, "location": "/site"} for n, v in ((12, "3.3.9"), (13, "3.4.5"))}
    found = verify(facts={"python.deepep": V1, "python.packages": wheels})
    assert "/site has nvidia-nvshmem-cu12 3.3.9" in only(found, "nvshmem_wheels_clash")


def test_pip_put_torchs_older_nccl_back():
    older = {"python.nccl.version": "2.28.9"}
    assert problems(plan(older, deepep_preset="v2", **DEEPEP)) == {"nccl_too_old": "error"}
    assert "is 2.28.9" in only(verify(facts={"python.deepep": {**V1, "generation": 2}, **older}), "deepep_nccl_too_old")
    assert verify(facts={**OWN_V1, **older}) == {}


def test_an_old_nvshmem_does_not_see_peermem():
    old = {**V1, "nvshmem": {"path": "/opt/nvshmem/lib", "version": "3.2.5"}}
    facts = {"python.deepep": old, "python.nvshmem": None, "kernel.loaded": ["nvidia_peermem"]}
    assert "is 3.2.5" in only(verify(PROPRIETARY, facts=facts), "nvshmem_misses_peer_module")
    assert verify(PROPRIETARY, {"sys/kernel/mm/memory_peers/nv_mem/version": "1.3"}, facts) == {}
    assert problems(plan({"python.nvshmem.version": "3.2.5"}, **DEEPEP)) == {"nvshmem_incompatible": "error"}


def test_deepep_v1_on_adapters_that_are_not_mlx5():
    found = verify(replace(EFA, driver_params={}), facts=OWN_V1)
    assert "mlx5_0/device/driver is efa" in only(found, "ibgda_needs_mlx5")
    assert verify(with_ports({"device": "ibp25s0"}, {"driver": "irdma"}), facts=OWN_V1) == {}
