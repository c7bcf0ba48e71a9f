"""The probe on real NVIDIA GPUs, which must be idle."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

COLLECTIONS = Path(__file__).parents[2] / "collections"
PROGRAM = """
import json
from ansible_collections.gpufabric.stack.plugins.module_utils._checks import peer_findings
from ansible_collections.gpufabric.stack.plugins.module_utils._gpu import inventory
from ansible_collections.gpufabric.stack.plugins.module_utils._probes import peers
probe = peers.probe_peers(**{options!r})
findings, not_tested = peer_findings.judge_peers(probe)
print(json.dumps(dict(probe, findings=findings, not_tested=not_tested, inventory=inventory.read_nvidia(20))))
"""


def probe(env=None, **options):
    """In a fresh process: CUDA does not survive a fork, and another test may have started it in this one."""
    argv = [sys.executable, "-c", PROGRAM.format(options=options)]
    return json.loads(subprocess.check_output(argv, env={**os.environ, "PYTHONPATH": str(COLLECTIONS), **(env or {})}))


@pytest.fixture(scope="module")
def result():
    return probe()


def test_inventory_agrees_with_nvidia_smi(result):
    query = "--query-gpu=name,uuid,pci.bus_id,compute_cap,driver_version"
    rows = subprocess.check_output(["nvidia-smi", query, "--format=csv,noheader"], text=True).splitlines()
    inventory = result["inventory"]
    assert len(inventory["gpus"]) == len(rows) > 0
    for gpu, row in zip(inventory["gpus"], rows, strict=True):
        name, uuid, pci, capability, driver = row.split(", ")
        assert (gpu["name"], gpu["uuid"], gpu["pci"]) == (name, uuid, pci[-12:].lower())
        assert (gpu["arch"], inventory["driver_version"]) == ("sm_" + capability.replace(".", ""), driver)


def test_kernel_ipc_and_every_offered_pair_work(result):
    count = len(result["gpus"])
    assert [finding for finding in result["findings"] if finding["severity"] == "error"] == []
    assert {gpu["status"] for gpu in result["gpus"]} == {"ok"}
    assert result["ipc"]["status"] == "ok"
    assert len(result["pairs"]) == count * (count - 1)
    assert all(pair["status"] == "ok" and pair["gb_per_s"] > 0 for pair in result["pairs"] if pair["can_access"])
    assert result["not_tested"] == (["peer access: one GPU, no pairs to test"] if count == 1 else [])


def test_no_process_stays_on_the_gpus(result):
    assert [gpu["processes"] for gpu in result["inventory"]["gpus"]] == [[]] * len(result["gpus"])


def test_hidden_gpus_give_error_100():
    findings = probe(env={"CUDA_VISIBLE_DEVICES": ""})["findings"]
    assert [finding["id"] for finding in findings] == ["cuda_init_100"]
    assert "CUDA_ERROR_NO_DEVICE" in findings[0]["evidence"]


def test_a_toolkit_from_the_future_gives_error_35():
    assert [finding["id"] for finding in probe(toolkit_version="99.0")["findings"]] == ["cuda_init_35"]
