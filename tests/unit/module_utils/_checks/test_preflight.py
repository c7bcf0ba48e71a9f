import os
from dataclasses import replace

from ansible_collections.gpufabric.stack.plugins.module_utils._facts.device_access import read_access
from support.gpu_diagnosis import diagnose, evidence, hidden, with_gpu
from support.gpu_faults import (
    AMD,
    H100,
    probe,
    read,
)


def test_libraries_upgraded_under_the_loaded_module():
    error = {"kind": "mismatch", "message": "Driver/library version mismatch"}
    nvml = {"error": error, "driver_version": None, "cuda": None, "gpus": [], "unreachable": []}
    library = "libnvidia-ml.so.580.178.06"
    facts = read(H100, {f"/usr/lib64/{library}": ""}, nvml, {"usr/lib64/libnvidia-ml.so.1": library})
    host = diagnose(facts, probe(code=803))
    assert (list(evidence(host)), hidden(host)) == (["driver_mismatch"], {"cuda_init_803"})
    assert "has 580.178.04, libnvidia-ml.so.1 is 580.178.06" in evidence(host)["driver_mismatch"]


def test_a_new_driver_is_read_without_its_banner_and_an_unread_version_is_not_zero():
    toolkit = {"/usr/local/cuda/bin/nvcc": "", "/usr/local/cuda/include/cuda.h": "#define CUDA_VERSION 13000"}
    facts = read(replace(H100, driver_version="610.57.04"), toolkit)
    assert (facts["driver"]["version"], facts["driver"]["cuda"]) == ("610.57.04", None)
    assert evidence(diagnose(facts)) == {}
    facts["driver"]["cuda"] = "12.8"
    assert list(evidence(diagnose(facts))) == ["driver_too_old"]


def test_a_gpu_fell_off_the_bus():
    [finding] = diagnose(read(with_gpu(H100, 1, lost=True)))["findings"]
    assert (finding["id"], finding["summary"][-12:]) == ("gpu_lost", "0000:2a:00.0")


def test_the_user_is_not_in_the_group_of_the_device(tmp_path):
    facts, device = read(AMD), tmp_path / "kfd"
    device.touch(0o660)
    facts["amd"]["access"] = read_access(os.getuid() + 54321, [str(device)])
    assert f"group {device.stat().st_gid}" in evidence(diagnose(facts))["gpu_permission_denied"]
