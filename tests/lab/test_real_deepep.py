"""DeepEP V2.5 from its real source. The GPUs are simulated, so none of its kernels runs."""

import pytest
from support.lab.building import add_node_for_real_deepep, evaluate, real_deepep_settings

pytestmark = pytest.mark.thorough

EXTENSION = "/opt/env/lib/python3.13/site-packages/_gpufabric/deepep/current/deep_ep/_C.cpython-313-*.so"


def test_real_deepep_v2_5_is_built_with_no_package_added_by_hand(lab):
    node, old = add_node_for_real_deepep(lab, "gpu01"), add_node_for_real_deepep(lab, "gpu02", release="12")
    wanted = real_deepep_settings(lab)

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
