"""DeepEP V2.5 from its real source. The GPUs are simulated, so none of its kernels runs."""

from dataclasses import replace

import pytest
from support.lab.building import evaluate, settings
from support.lab.machines import H100_PAIR
from support.lab.repositories import real_deepep_source

pytestmark = pytest.mark.thorough

CUDA_13_1 = replace(H100_PAIR, driver_version="590.48.01", driver_cuda="13.1")
EXTENSION = "/opt/env/lib/python3.13/site-packages/_gpufabric/deepep/current/deep_ep/_C.cpython-313-*.so"


def test_real_deepep_v2_5_is_built_with_no_package_added_by_hand(lab):
    node = lab.add("gpu01", CUDA_13_1, release="13", toolkit="13.1", torch=True)
    old = lab.add("gpu02", CUDA_13_1, release="12", toolkit="13.1", torch=True)
    wanted = settings(lab, deepep_preset="v2.5", deepep_src=real_deepep_source(), python_env_nccl="2.32.3")
    wanted["deepep_build_env"] = {"EP_PACKAGE_NAME": "deep_ep"}  # this upload gives itself another name

    refused = lab.play("site.yml", "--check", settings=wanted)
    assert "needs GCC 13 or later for <format>, and the node builds with GCC 12" in refused.finding(old, "gcc_too_old")
    assert refused.states(node)["deepep"] == "pending"
    assert not node.exists("/usr/include/elfutils")
    assert not node.exists("/usr/local/cuda/include/cublas_v2.h")

    first = lab.play("site.yml", nodes=[node], settings=wanted).succeeded()
    assert (first.status(node), first.states(node)) == ("ready", {"python_env": "applied", "deepep": "applied"})
    assert evaluate(node, "deep_ep", "deep_ep.__version__, deep_ep.EPBuffer.__name__") == "2.5.0 EPBuffer"
    assert lab.play("site.yml", nodes=[node], settings=wanted).succeeded().changed == 0

    node.run("sh", "-ec", f"rm {EXTENSION} /opt/gpufabric/logs/deepep-*.log")
    assert lab.play("site.yml", nodes=[node], settings=wanted).succeeded().states(node)["deepep"] == "applied"
    assert evaluate(node, "deep_ep", "deep_ep.__version__") == "2.5.0"
    assert node.run("ls", "/opt/gpufabric/logs").stdout == ""  # nothing was compiled again
