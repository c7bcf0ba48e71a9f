"""prove.yml with the real NCCL. Where there are fewer than four GPUs, the ranks share them."""

import pytest
from gpu.local import LOOPBACK, call, corrupt, prove

FOUR = {"gpufabric_prove_ranks_per_node": 4}


def gpu_processes():
    return call("nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader").split()


def test_the_gpu_and_four_ranks_of_nccl_pass(tmp_path):
    report, status = prove(tmp_path, "gpu,gloo,nccl", **FOUR)
    gpu, _gloo, nccl = report["proofs"]
    assert (status, report["mode"], report["counts"]) == (0, "prove", {"ready": 1})
    assert gpu["metrics"]["tflops"] > 1
    assert set(nccl["metrics"]) == {"all_reduce_busbw_gb_per_s", "all_to_all_busbw_gb_per_s"}
    assert nccl["transport"].startswith(("NET/", "P2P", "SHM"))
    assert gpu_processes() == []


@pytest.mark.parametrize(
    ("function", "damage", "evidence"),
    [
        ("all_reduce", "arguments[0][12345:12346] += 1", "the all-reduce gave 1 wrong"),
        ("all_to_all_single", "arguments[0][3, 9] ^= 1", "wrong values from rank 3"),
    ],
)
def test_one_wrong_value_fails_the_node(tmp_path, python, function, damage, evidence):
    corrupt(python, "torch.distributed", function, damage)
    report, status = prove(tmp_path, "nccl", gpufabric_python=python, **FOUR)
    [proof] = report["proofs"]
    assert (status, report["counts"], proof["ok"]) == (2, {"failed": 1}, False)
    assert proof["error"].startswith("rank 2")
    assert evidence in proof["error"]
    assert gpu_processes() == []


def test_a_rank_that_stalls_is_ended_with_its_peers(tmp_path, python):
    corrupt(python, "torch.distributed", "all_to_all_single", "__import__('time').sleep(600)")
    report, status = prove(tmp_path, "nccl", gpufabric_python=python, gpufabric_prove_timeout=30, **FOUR)
    assert (status, report["counts"], gpu_processes()) == (2, {"failed": 1}, [])


def test_a_hidden_gpu_is_a_failure(tmp_path):
    report, status = prove(tmp_path, "gpu", gpufabric_prove_env={**LOOPBACK, "CUDA_VISIBLE_DEVICES": ""})
    assert (status, "No CUDA GPUs" in report["proofs"][0]["error"]) == (2, True)
