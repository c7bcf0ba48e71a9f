"""prove.yml with the real NIXL and Mooncake, from GPU memory. Each is tested if this Python has it."""

import importlib.util

import pytest
from gpu.local import LOOPBACK, prove


@pytest.mark.parametrize("library", ["nixl", "mooncake"])
def test_a_buffer_moves_from_gpu_memory_and_a_hidden_gpu_is_told(tmp_path, library):
    if not importlib.util.find_spec(library):
        pytest.skip(f"this Python has no {library}")
    report, status = prove(tmp_path, library)
    [proof] = report["proofs"]
    assert (status, report["counts"], proof["ok"]) == (0, {"ready": 1}, True)
    assert proof["transport"].endswith(" from GPU memory")
    assert "not logged" not in proof["transport"]

    report, status = prove(tmp_path, library, gpufabric_prove_env={**LOOPBACK, "CUDA_VISIBLE_DEVICES": ""})
    assert "proof_in_host_memory" in {finding["id"] for finding in report["hosts"]["localhost"]["findings"]}
