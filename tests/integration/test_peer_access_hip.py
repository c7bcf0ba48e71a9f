"""The module against the simulated libamdhip64 and a simulated KFD tree."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.lab.machines import MI300X_PAIR, MI355X_PAIR
from support.lab.repositories import hip_headers
from support.lab.sim.build import build_hip
from support.lab.sim.config import write_config
from support.lab.tree import write_tree

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.modules import peer_access
Sysroot.__init__.__defaults__ = (sys.argv.pop(), ())
peer_access.main()
"""


@pytest.fixture(scope="module")
def rocm(tmp_path_factory):
    home = tmp_path_factory.mktemp("rocm")
    build_hip(hip_headers(), home / "lib")
    return home


@pytest.fixture
def probe(rocm, tmp_path):
    def run(machine, env=None, **options):
        write_tree(machine, tmp_path / "tree")
        write_config(machine, tmp_path / "config")
        (tmp_path / "args").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"rocm_home": str(rocm), **options}}))
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT / "collections"), **(env or {})}
        env.update(SIMGPU_CONFIG=str(tmp_path / "config"), SIMGPU_LOG=str(tmp_path / "log"))
        argv = [sys.executable, "-c", PROGRAM, tmp_path / "args", tmp_path / "tree"]
        done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=120, check=False)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    return run


def ids(result):
    return [finding["id"] for finding in result["findings"]]


@pytest.mark.parametrize("link", ["xgmi", "pcie"])
def test_every_pair_and_ipc_are_proven(probe, link):
    result = probe(replace(MI355X_PAIR, interconnect=link))
    assert (result["platform"], result["msg"]) == ("rocm", "2 of 2 ordered pairs proven; IPC ok")
    assert [(pair["source"], pair["target"], pair["link"]) for pair in result["pairs"]] == [(0, 1, link), (1, 0, link)]
    assert (result["findings"], result["not_tested"]) == ([], [])


@pytest.mark.parametrize(
    ("fault", "name", "evidence"),
    [
        ({"dropped_writes": ((0, 1),)}, "peer_writes_dropped", "GPU 0->1: 65536 of 65536 words"),
        ({"faulting_pairs": ((0, 1),)}, "peer_write_failed", "GPU 0->1: hipMemcpyDtoD: hipErrorIllegalAddress"),
        ({"missing_pairs": ((1, 0),)}, "peer_access_missing", "GPU 1->0"),
        ({"no_legacy_ipc": True}, "hip_ipc_failed", "is '1', and it works with HSA_ENABLE_IPC_MODE_LEGACY=0"),
        ({"ipc_broken": True}, "hip_ipc_failed", "no other value helped"),
        ({"cuinit_error": 100}, "hip_init_failed", "hipInit: hipErrorNoDevice (100)"),
        ({"crash_in": "hipInit"}, "hip_init_crashed", "signal 11"),
    ],
)
def test_a_fault_fails_in_the_words_of_hip(probe, fault, name, evidence):
    result = probe(replace(MI300X_PAIR, **fault), {"HSA_ENABLE_IPC_MODE_LEGACY": "1"})
    assert (result["failed"], ids(result)) == (True, [name])
    assert evidence in result["findings"][0]["evidence"]
    assert not [
        word for word in ("CUDA", "nvidia", "NVLink", "Xid") if word in f"{result['msg']}{result['not_tested']}"
    ]


def test_a_busy_node_is_only_asked(probe, tmp_path):
    result = probe(replace(MI300X_PAIR, jobs=((0, 4242),)))
    assert [(pair["can_access"], pair["status"]) for pair in result["pairs"]] == [(True, "not_tested")] * 2
    assert not {"hipSetDevice", "hipMalloc"} & set((tmp_path / "log").read_text().split())


def test_hidden_gpus_are_left_alone(probe):
    result = probe(MI300X_PAIR, {"HIP_VISIBLE_DEVICES": "1"})
    assert (ids(result), result["not_tested"]) == ([], ["GPU 0: hidden from HIP"])


def test_without_a_library_nothing_is_tested(probe, rocm, tmp_path):
    result = probe(MI300X_PAIR, rocm_home=str(tmp_path))
    assert (result.get("failed"), ids(result)) == (None, [])
    assert "there is no libamdhip64" in result["not_tested"][0]
    assert probe(MI300X_PAIR, {"LD_LIBRARY_PATH": str(rocm / "lib")}, rocm_home=str(tmp_path))["ipc"]["status"] == "ok"


def test_a_library_that_others_can_replace_is_not_loaded(probe, rocm, tmp_path):
    shutil.copytree(rocm / "lib", tmp_path / "lib").chmod(0o777)
    assert "another user can replace" in probe(MI300X_PAIR, rocm_home=str(tmp_path))["not_tested"][0]
    assert not (tmp_path / "log").exists()
