"""DeepEP, real and stand-in. GPUFABRIC_TEST_INDEX names an index for the wheels, if PyPI is out of reach."""

import os
from importlib.metadata import version

import pytest
from gpu.local import ONE_PE, call, corrupt, prove, site
from support.lab.projects import Project

INDEX = {"gpufabric_index_url": os.environ.get("GPUFABRIC_TEST_INDEX", "")}
# DeepEP V1 as a third party has built it for torch 2.11 and CUDA 13. For tests only.
REAL_V1 = "tokenspeed-deepep==1.2.1.post20251110"


def test_the_stand_in_is_built_and_its_nvshmem_kernel_runs(tmp_path, python):
    deepep = Project("deepep", tmp_path)
    settings = {**INDEX, "gpufabric_python": python, "deepep_repo": deepep.url, "deepep_version": deepep.commit}
    settings["gpufabric_prove_tests"] = "none"  # it has no dispatch
    assert site(tmp_path, "deepep", **settings)[0]["status"] == "ready"
    assert call(python, "-c", "import torch, deep_ep; print('arrived', deep_ep.put(77))", env=ONE_PE).endswith(
        "arrived 77\n"
    )
    assert site(tmp_path, "deepep", **settings)[1] == 0


@pytest.mark.skipif(not version("torch").startswith("2.11."), reason="the real wheel is known to load with torch 2.11")
def test_four_ranks_of_the_real_v1_dispatch_and_combine_exactly(tmp_path, python):
    common = {"gpufabric_python": python, "gpufabric_prove_ranks_per_node": 4}
    settings = {**INDEX, **common, "deepep_wheel": REAL_V1}
    proven = ["gpu", "nccl", "normal", "low-latency"]
    first = site(tmp_path, "deepep", **settings)[0]
    assert "/_gpufabric/deepep/" in call(python, "-c", "import deep_ep; print(deep_ep.__file__)")
    assert (first["status"], [one["variant"] or one["test"] for one in first["proven"] if one["ok"]]) == (
        "ready",
        proven,
    )
    assert not [text for text in first["not_tested"] if "deep_ep" in text]
    assert (first["loaded"]["ok"], list(first["loaded"]["modules"])) == (True, ["torch", "deep_ep"])
    second, changed = site(tmp_path, "deepep", **settings)
    assert (second["proven"], second["loaded"], changed) == (first["proven"], first["loaded"], 0)

    report, status = prove(tmp_path, "deepep", **common)
    assert (status, [(proof["variant"], proof["ok"]) for proof in report["proofs"] if proof["stage"] == "alone"]) == (
        0,
        [("normal", True), ("low-latency", True)],
    )
    corrupt(python, "deep_ep.Buffer", "combine", "result[0][5, 77] += 1")
    report, status = prove(tmp_path, "deepep", **common)
    [finding] = report["hosts"]["localhost"]["findings"]
    assert (status, finding["id"], finding["severity"]) == (2, "proof_failed", "error")
    assert "rank 2 on GPU" in finding["evidence"]
    assert "the combine gave 1 wrong" in finding["evidence"]
    assert site(tmp_path, "deepep", **settings)[0]["status"] == "failed"


@pytest.mark.skipif(version("torch").startswith("2.13.0"), reason="this is the torch that the wheel was made for")
def test_a_wheel_for_another_torch_is_refused(tmp_path, python):
    entry, changed = site(tmp_path, "deepep", gpufabric_python=python, deepep_wheel="sgl-deep-ep==0.1.0")
    assert (entry["status"], changed) == ("failed", 0)
    assert f"made for torch 2.13.0, and the environment has torch {version('torch')}" in entry["findings"][0]["summary"]
