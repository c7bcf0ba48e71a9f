"""The probe and the module against the simulated NVML and libcuda."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.lab.cache import cuda_toolkit
from support.lab.machines import GB200, H100_NVSWITCH, H100_PAIR, PCIE_PAIRS, SINGLE_H200
from support.lab.sim.build import build_libraries
from support.lab.sim.config import write_config

ROOT = Path(__file__).parents[2]
PROGRAM = """
import json
from ansible_collections.gpufabric.stack.plugins.module_utils._checks import peer_findings
from ansible_collections.gpufabric.stack.plugins.module_utils._gpu import inventory
from ansible_collections.gpufabric.stack.plugins.module_utils._probes import peers
def probe(**options):
    result = peers.probe_peers(**options)
    findings, not_tested = peer_findings.judge_peers(result)
    return dict(result, findings=findings, not_tested=not_tested)
print(json.dumps({expression}))
"""
OLD_DRIVER = replace(H100_PAIR, driver_cuda="12.2", compat_cuda="13.0")


class Simulator:
    def __init__(self, libraries, folder):
        self.compat = str(libraries / "compat")
        self.folder = folder
        self.env = {
            **{name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"},
            "LD_LIBRARY_PATH": str(libraries),
            "PYTHONPATH": str(ROOT / "collections"),
            "SIMGPU_CONFIG": str(folder / "config"),
            "SIMGPU_LOG": str(folder / "log"),
        }

    def run(self, machine, argv):
        write_config(machine, self.folder / "config")
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(argv, env=self.env, cwd=ROOT, check=False, **options)

    def evaluate(self, machine, expression):
        done = self.run(machine, [sys.executable, "-c", PROGRAM.format(expression=expression)])
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def probe(self, machine, **options):
        return self.evaluate(machine, f"probe(**{options!r})")

    def module(self, machine, arguments=""):
        ansible = Path(sys.executable).with_name("ansible")
        argv = [ansible, "all", "-i", "localhost,", "-c", "local", "--check", "--tree", self.folder / "tree"]
        argv += ["-e", f"ansible_python_interpreter={sys.executable}", "-e", "ansible_become=false"]
        done = self.run(machine, [*argv, "-m", "gpufabric.stack.peer_access", "-a", arguments])
        return done.returncode, json.loads((self.folder / "tree/localhost").read_text())

    def callers(self, function):
        entries = (line.split() for line in (self.folder / "log").read_text().splitlines())
        return {int(pid) for pid, name in entries if name == function}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    out = tmp_path_factory.mktemp("simgpu")
    build_libraries(cuda_toolkit() / "include", out)
    return out


@pytest.fixture
def sim(libraries, tmp_path):
    return Simulator(libraries, tmp_path)


def findings(result):
    return {finding["id"]: finding["severity"] for finding in result["findings"]}


def not_ok(result):
    return {(pair["source"], pair["target"]): pair["status"] for pair in result["pairs"] if pair["status"] != "ok"}


def with_gpus(machine, indexes, **changes):
    gpus = (replace(gpu, **changes) if index in indexes else gpu for index, gpu in enumerate(machine.gpus))
    return replace(machine, gpus=tuple(gpus))


@pytest.mark.parametrize("machine", [H100_NVSWITCH, GB200], ids=["h100", "gb200"])
def test_every_ordered_pair_is_proven(sim, machine):
    result = sim.probe(machine)
    every_pair = list(itertools.permutations(range(len(machine.gpus)), 2))
    assert [(pair["source"], pair["target"]) for pair in result["pairs"]] == every_pair
    assert {(pair["status"], pair["link"]) for pair in result["pairs"]} == {("ok", "nvswitch")}
    assert all(pair["gb_per_s"] > 0 for pair in result["pairs"])
    assert (result["findings"], result["not_tested"], result["compat"]) == ([], [], None)


def test_one_gpu_still_runs_the_kernel_and_ipc(sim):
    result = sim.probe(SINGLE_H200, require="all")
    assert (result["findings"], result["not_tested"]) == ([], ["peer access: one GPU, no pairs to test"])
    assert (result["gpus"][0]["status"], result["ipc"]["status"]) == ("ok", "ok")
    assert len(sim.callers("cuIpcGetMemHandle") | sim.callers("cuIpcOpenMemHandle_v2")) == 2


def test_bridged_pairs_need_no_peer_access_between_them(sim):
    result = sim.probe(replace(PCIE_PAIRS, pcie_peer_access=False))
    proven = {(pair["source"], pair["target"]): pair["link"] for pair in result["pairs"] if pair["status"] == "ok"}
    assert proven == dict.fromkeys([(0, 1), (1, 0), (2, 3), (3, 2)], "nvlink")
    assert findings(result) == {"peer_access_partial": "info"}


@pytest.mark.parametrize(
    ("fault", "status", "finding"),
    [
        ("missing_pairs", "no_access", "peer_access_missing"),
        ("dropped_writes", "dropped", "peer_writes_dropped"),
        ("faulting_pairs", "failed", "peer_write_failed"),
        ("hanging_pairs", "hung", "peer_write_hung"),
    ],
)
def test_a_bad_pair_is_named_and_the_others_are_proven(sim, fault, status, finding):
    result = sim.probe(replace(GB200, **{fault: ((1, 2),)}), timeout=12)
    assert (not_ok(result), len(result["pairs"])) == ({(1, 2): status}, 12)
    assert findings(result) == {finding: "error"}
    assert result["findings"][0]["evidence"].startswith("GPU 1->2")


def test_pairs_past_the_deadline_are_not_tested(sim):
    result = sim.probe(replace(GB200, hanging_pairs=tuple(itertools.permutations(range(4), 2))), timeout=3)
    assert (not_ok(result)[0, 1], not_ok(result)[3, 2]) == ("hung", "not_tested")
    assert findings(result) == {"peer_write_hung": "error", "peer_probe_incomplete": "warning"}


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"ipc_broken": True}, {"cuda_ipc_failed": "error"}),
        ({"crash_in": "cuIpcOpenMemHandle_v2"}, {"cuda_ipc_failed": "error"}),
        ({"nvml_error": 18}, {"nvml_unavailable": "warning"}),
        ({"exclusive_mode": True}, {}),
    ],
)
def test_pairs_are_proven_whatever_ipc_and_nvml_do(sim, fault, expected):
    result = sim.probe(replace(H100_PAIR, **fault))
    assert findings(result) == expected
    assert [pair["status"] for pair in result["pairs"]] == ["ok", "ok"]


def test_a_gpu_that_runs_no_kernel_is_not_blamed_on_its_links(sim):
    result = sim.probe(replace(GB200, faulting_pairs=((0, 0),)))
    assert findings(result) == {"gpu_kernel_failed": "error", "peer_probe_incomplete": "warning"}
    assert not_ok(result) == {pair: "not_tested" for pair in itertools.permutations(range(4), 2) if 0 in pair}
    assert result["ipc"]["status"] == "ok"


@pytest.mark.parametrize("code", [100, 802, 803, 804, 999])
def test_compat_is_not_tried_where_it_cannot_help(sim, code):
    result = sim.probe(replace(OLD_DRIVER, cuinit_error=code), compat_dir=sim.compat)
    assert findings(result) == {"cuda_init_failed" if code == 999 else f"cuda_init_{code}": "error"}
    assert f"({code})" in result["findings"][0]["evidence"]
    assert sim.callers("compat:cuDriverGetVersion") == set()


@pytest.mark.parametrize(("code", "toolkit"), [(35, None), (0, "13.0")])
def test_compat_rescues_an_old_driver(sim, code, toolkit):
    result = sim.probe(replace(OLD_DRIVER, cuinit_error=code), compat_dir=sim.compat, toolkit_version=toolkit)
    assert findings(result) == {"cuda_compat_needed": "warning"}
    assert (not_ok(result), result["ipc"]["status"], result["compat"]["used"]) == ({}, "ok", True)


def test_a_newer_minor_toolkit_needs_no_compat(sim):
    assert sim.probe(OLD_DRIVER, compat_dir=sim.compat, toolkit_version="12.10")["compat"] is None


def test_compat_on_unsupported_gpus_gives_804(sim):
    result = sim.probe(replace(OLD_DRIVER, cuinit_error=35, compat_cuda=None), compat_dir=sim.compat)
    assert findings(result) == {"cuda_init_804": "error"}


@pytest.mark.parametrize("cause", ["has no libcuda.so.1", "no newer than the driver", "another user can replace"])
def test_unusable_compat_leaves_error_35(sim, tmp_path, cause):
    folder = shutil.copytree(sim.compat, tmp_path / "compat")
    if "libcuda" in cause:
        (folder / "libcuda.so.1").unlink()
    if "user" in cause:
        folder.chmod(0o777)
    result = sim.probe(replace(OLD_DRIVER, cuinit_error=35, compat_cuda="12.1"), compat_dir=str(folder))
    assert findings(result) == {"cuda_init_35": "error"}
    assert cause in result["findings"][0]["evidence"]
    assert sim.callers("compat:cuInit") == set()


def test_stale_compat_on_the_library_path_is_named(sim):
    sim.env["LD_LIBRARY_PATH"] = f"{sim.compat}:{sim.env['LD_LIBRARY_PATH']}"
    [finding] = sim.probe(replace(H100_PAIR, compat_cuda="12.8"))["findings"]
    assert finding["id"] == "cuda_init_803"
    assert "compat library hides" in finding["remedy"]


@pytest.mark.parametrize(("fault", "finding"), [("hang_in", "cuda_init_hung"), ("crash_in", "cuda_init_crashed")])
def test_a_sick_cuinit_leaves_no_process(sim, fault, finding):
    assert findings(sim.probe(replace(H100_PAIR, **{fault: "cuInit"}), timeout=2)) == {finding: "error"}
    assert [pid for pid in sim.callers("cuInit") if Path(f"/proc/{pid}").exists()] == []


def test_a_library_that_does_not_load(sim, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    sim.env["LD_LIBRARY_PATH"] = f"{tmp_path}:{sim.env['LD_LIBRARY_PATH']}"
    assert findings(sim.probe(H100_PAIR)) == {"cuda_library_missing": "error"}


def test_the_toolkits_stubs_in_the_loaders_path_are_named(sim, tmp_path):
    stubs = (cuda_toolkit() / "lib64/stubs").resolve()
    for name in ("libcuda.so", "libnvidia-ml.so"):
        (tmp_path / f"{name}.1").symlink_to(stubs / name)  # as ldconfig does
    sim.env["LD_LIBRARY_PATH"] = f"{tmp_path}:{sim.env['LD_LIBRARY_PATH']}"
    result = sim.probe(H100_PAIR, toolkit_version="13.0")
    assert findings(result)["cuda_init_34"] == "error"
    assert f"libcuda.so.1 is {stubs}/libcuda.so" in str(result["findings"])
    assert result["inventory_error"] == {"kind": "stub", "message": f"libnvidia-ml.so.1 is {stubs}/libnvidia-ml.so"}


@pytest.mark.parametrize(("mig", "statuses"), [({0, 1, 2, 3}, []), ({0, 2}, ["ok", "ok"])])
def test_mig_is_not_broken_peer_access(sim, mig, statuses):
    result = sim.probe(with_gpus(GB200, mig, mig=True))
    assert findings(result) == {"mig_enabled": "warning"}
    assert [pair["status"] for pair in result["pairs"]] == statuses


def test_gpus_keep_their_numbers_when_one_is_lost(sim):
    result = sim.probe(replace(with_gpus(GB200, {0}, lost=True), dropped_writes=((3, 1),)))
    assert findings(result) == {"gpu_unreachable": "error", "peer_writes_dropped": "error"}
    assert not_ok(result) == {(3, 1): "dropped"}


def test_gpus_hidden_by_the_user_are_left_alone(sim):
    sim.env["CUDA_VISIBLE_DEVICES"] = "1,3"
    result = sim.probe(GB200)
    assert [(pair["source"], pair["target"]) for pair in result["pairs"]] == [(1, 3), (3, 1)]
    assert (result["findings"], result["not_tested"]) == ([], ["GPU 0, GPU 2: hidden from CUDA"])


def test_inventory(sim):
    pids = list(range(1000, 1100))
    inventory = sim.evaluate(replace(H100_PAIR, jobs=tuple((1, pid) for pid in pids)), "inventory.read_nvidia(20)")
    assert (inventory["error"], inventory["driver_version"], inventory["cuda"]) == (None, "580.178.04", "13.0")
    assert [(gpu["pci"], gpu["arch"], gpu["mig"], gpu["processes"]) for gpu in inventory["gpus"]] == [
        ("0000:18:00.0", "sm_90", False, []),
        ("0000:2a:00.0", "sm_90", False, pids),
    ]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ({"nvml_error": 18}, "mismatch"),
        ({"nvml_error": 9}, "not_loaded"),
        ({"nvml_error": 999}, "other"),
        ({"hang_in": "nvmlInit_v2"}, "hung"),
        ({"crash_in": "nvmlDeviceGetName"}, "crashed"),
    ],
)
def test_inventory_of_a_sick_driver(sim, fault, kind):
    inventory = sim.evaluate(replace(H100_PAIR, **fault), "inventory.read_nvidia(1)")
    assert (inventory["error"]["kind"], inventory["gpus"]) == (kind, [])


def test_module_creates_no_context_on_a_busy_node(sim):
    status, result = sim.module(replace(H100_PAIR, jobs=((0, os.getpid()),)))
    assert (status, result["changed"], result["findings"]) == (0, False, [])
    assert [(pair["can_access"], pair["status"]) for pair in result["pairs"]] == [(True, "not_tested")] * 2
    assert result["not_tested"] == [
        "kernels, peer writes and CUDA IPC: the node is busy",
        "NVLink multicast: the node is busy",
    ]
    assert str(os.getpid()) in result["busy_reasons"][0]
    assert sim.callers("cuDevicePrimaryCtxRetain") == set()


def test_module_fails_on_an_error_finding(sim):
    status, result = sim.module(
        replace(H100_PAIR, jobs=((0, os.getpid()),), dropped_writes=((0, 1),)), "allow_busy=yes"
    )
    assert (status, result["changed"], not_ok(result)) == (2, False, {(0, 1): "dropped"})
    assert "writes do not arrive (GPU 0->1: 65536 of 65536 words" in result["msg"]


def test_the_cuda_runtime_declines_the_simulated_driver_without_crashing(sim):
    """torch reaches libcuda through the runtime, and has to stay importable on lab nodes."""
    count = f"ctypes.CDLL('{cuda_toolkit()}/lib64/libcudart.so').cudaGetDeviceCount(ctypes.byref(ctypes.c_int()))"
    done = sim.run(H100_PAIR, [sys.executable, "-c", f"import ctypes; print({count})"])
    assert done.returncode == 0
    assert int(done.stdout) != 0


def test_multicast_binds_memory_of_every_gpu_and_frees_it(sim):
    assert sim.probe(GB200)["multicast"] == {
        "status": "ok",
        "gpus": [0, 1, 2, 3],
        "detail": None,
        "call": None,
        "code": None,
    }
    calls = [line.split()[1] for line in (sim.folder / "log").read_text().splitlines()]
    assert [calls.count(name) for name in ("cuMulticastBindMem", "cuMulticastUnbind", "cuMemRelease")] == [4, 4, 5]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"multicast_error": 1}, {"multicast_broken": "error"}),
        ({"multicast_error": 401}, {"multicast_broken": "error"}),
        ({"multicast_error": 2}, {"multicast_unproven": "warning"}),
        ({"multicast_error": 802}, {"multicast_unproven": "warning"}),
        ({"crash_in": "cuMulticastCreate"}, {"multicast_unproven": "warning"}),
        ({"hang_in": "cuMulticastBindMem"}, {"multicast_unproven": "warning"}),
    ],
)
def test_only_the_known_failure_of_multicast_is_an_error(sim, fault, expected):
    result = sim.probe(replace(H100_PAIR, **fault), timeout=10)
    assert (findings(result), not_ok(result)) == (expected, {})


@pytest.mark.parametrize(
    ("fault", "options", "reason"),
    [
        ({"multicast_error": 801}, {}, "cuMulticastBindMem: CUDA_ERROR_NOT_SUPPORTED (801)"),
        ({"multicast_error": 1}, {"move_data": False}, "the node is busy"),
        ({"multicast_error": 1, "dropped_writes": ((0, 1),)}, {}, "not every pair of GPUs is proven over NVLink"),
    ],
)
def test_multicast_that_was_not_tested_is_reported_as_such(sim, fault, options, reason):
    result = sim.probe(replace(H100_PAIR, **fault), **options)
    assert f"NVLink multicast: {reason}" in result["not_tested"]
    assert [name for name in findings(result) if "multicast" in name] == []
    assert bool(sim.callers("cuMulticastCreate")) == ("801" in reason)


@pytest.mark.parametrize("machine", [PCIE_PAIRS, replace(H100_PAIR, driver_cuda="12.0")], ids=["a100", "old driver"])
def test_multicast_is_left_alone_where_it_is_not_offered(sim, machine):
    result = sim.probe(replace(machine, multicast_error=1))
    assert (result["multicast"], result["findings"], result["not_tested"]) == (None, [], [])
