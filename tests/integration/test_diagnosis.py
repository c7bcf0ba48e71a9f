"""The real NVML bindings and the real probe against the simulated libraries, through to the report."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.gpu_diagnosis import diagnose, diagnose_fleet, evidence, hidden, host_tree, with_gpu
from support.lab import machines
from support.lab.images import simulated_libraries
from support.lab.machines import GB200, H100_PAIR, PCIE_PAIRS
from support.lab.sim.config import write_config

ROOT = Path(__file__).parents[2]
PROGRAM = """
import json, sys
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import collect
from ansible_collections.gpufabric.stack.plugins.module_utils._probes.peers import probe_peers
from support.gpu_diagnosis import LiveTree
print(json.dumps([collect(sysroot=LiveTree(sys.argv[1]), timeout=float(sys.argv[2])), probe_peers(move_data=False)]))
"""
MANAGER = {"/proc/70/comm": "nv-fabricmanage"}
SWITCHES = {"/proc/driver/nvidia-nvswitch/devices/0000:07:00.0/information": ""}


@pytest.fixture
def observe(tmp_path_factory):
    def facts_and_peers(machine, files=None, timeout=20):
        folder = tmp_path_factory.mktemp("node")
        write_config(machine, folder / "config")
        env = {
            "PATH": os.environ["PATH"],
            "LD_LIBRARY_PATH": str(simulated_libraries()),
            "PYTHONPATH": f"{ROOT / 'collections'}:{ROOT / 'tests'}",
            "SIMGPU_CONFIG": str(folder / "config"),
            "SIMGPU_LOG": str(folder / "log"),
        }
        argv = [sys.executable, "-c", PROGRAM, host_tree(folder / "tree", machine, files), str(timeout)]
        return json.loads(subprocess.check_output(argv, env=env, timeout=60))

    return facts_and_peers


def everywhere(machine, **changes):
    return replace(machine, gpus=tuple(replace(gpu, **changes) for gpu in machine.gpus))


HEALTHY = {
    "nvswitch": machines.H100_NVSWITCH,
    "b200": machines.B200,
    "gb200": GB200,
    "bridges that use some of the links": everywhere(PCIE_PAIRS, nvlinks_down=4),
    "a model with fewer links": everywhere(H100_PAIR, name="NVIDIA H800", nvlinks_down=10),
    "one gpu of a board": everywhere(replace(H100_PAIR, gpus=H100_PAIR.gpus[:1], fabric_stuck=True), nvlinks_down=18),
    "single": machines.SINGLE_H200,
}


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_machine_is_read_and_has_no_finding(observe, kind):
    facts, peers = observe(HEALTHY[kind])
    assert [name for name in facts["unknown"] if name.startswith("gpu_health.gpus")] == []
    assert len(facts["gpu_health"]["gpus"]) == len(HEALTHY[kind].gpus)
    assert evidence(diagnose(facts, peers)) == {}


FAULTS = {
    "nvlink_links_down": (everywhere(H100_PAIR, nvlinks_down=2), "16 of 18 links up; down: 0, 1", set()),
    "nvlink_links_down of 36": (with_gpu(replace(H100_PAIR, nvlinks=36), 1, nvlinks_down=20), "16 of 36 links", set()),
    "nvlink_links_down bridged": (with_gpu(PCIE_PAIRS, 1, nvlinks_down=4), "8 of 12 links up", set()),
    "nvlink_down": (with_gpu(GB200, 1, nvlinks_down=18), "GPU 0->1", set()),
    "gpu_row_remap_pending": (with_gpu(H100_PAIR, 1, remap_pending=True), "GPU 1 (0000:2a:00.0)", set()),
    "gpu_ecc_uncorrected": (
        with_gpu(H100_PAIR, 1, uncorrected_errors=3, remap_pending=True),
        "shows 3",
        {"gpu_row_remap_pending"},
    ),
    "gpu_row_remap_failed": (
        with_gpu(H100_PAIR, 0, uncorrected_errors=1, remap_failed=True),
        "GPU 0",
        {"gpu_ecc_uncorrected"},
    ),
    "nvlink_fabric_not_ready": (replace(GB200, fabric_stuck=True, cuinit_error=802), "in progress", {"cuda_init_802"}),
    "nvlink_fabric_not_ready refused": (replace(H100_PAIR, fabric_error=23), "(error 23)", set()),
    "mig_enabled": (with_gpu(H100_PAIR, 1, mig=True), "GPU 1", set()),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_gives_one_finding(observe, case):
    machine, words, consequences = FAULTS[case]
    host = diagnose(*observe(machine, {**SWITCHES, **MANAGER} if len(machine.gpus) == 2 else {}))
    assert [(name, words in text) for name, text in evidence(host).items()] == [(case.split()[0], True)]
    assert hidden(host) == consequences


def test_a_stopped_fabric_manager_is_the_cause_of_a_stuck_fabric(observe):
    host = diagnose(*observe(replace(H100_PAIR, fabric_stuck=True, cuinit_error=802), SWITCHES))
    assert list(evidence(host)) == ["fabric_manager_not_running"]
    assert hidden(host) == {"nvlink_fabric_not_ready", "cuda_init_802"}


def test_trays_need_imex_only_where_they_share_a_clique(observe):
    first, second = (observe(replace(GB200, clique=clique))[0] for clique in (1, 2))
    assert first["gpu_health"]["gpus"][0]["fabric"]["clique"] == "abababab-abab-abab-abab-abababababab.1"
    hosts = diagnose_fleet({"a": first, "b": first, "c": second})
    assert [list(evidence(host)) for host in hosts.values()] == [["imex_not_running"], ["imex_not_running"], []]


@pytest.mark.parametrize("fault", ["hang_in", "crash_in"])
def test_a_counter_that_cannot_be_read_does_not_cost_the_inventory(observe, fault):
    facts, peers = observe(replace(H100_PAIR, **{fault: "nvmlDeviceGetRemappedRows"}), timeout=1)
    assert (facts["driver"]["error"], len(facts["gpus"]), facts["gpu_health"]["gpus"]) == (None, 2, None)
    assert facts["unknown"]["gpu_health.gpus"].startswith("NVML: ")
    assert evidence(diagnose(facts, peers)) == {}
