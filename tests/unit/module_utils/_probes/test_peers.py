import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._probes.known_gpus import KnownGpu
from ansible_collections.gpufabric.stack.plugins.module_utils._probes.peers import link_between


def gpu(number, **links):
    return KnownGpu(number, "GPU", f"0000:0{number}:00.0", None, False, **links)


@pytest.mark.parametrize(
    ("source", "target", "link"),
    [
        (gpu(0, nvlinks=["switch"]), gpu(1, nvlinks=["switch"]), "nvswitch"),
        (gpu(0, nvlinks=["switch"]), gpu(1, nvlinks=[]), "pcie"),
        (gpu(0, nvlinks=["0000:01:00.0"]), gpu(1, nvlinks=["0000:00:00.0"]), "nvlink"),
        (gpu(0, nvlinks=["0000:01:00.0"]), gpu(2, nvlinks=["0000:03:00.0"]), "pcie"),
        (gpu(0, xgmi=[1]), gpu(1, xgmi=[0]), "xgmi"),
        (gpu(0, xgmi=[1]), gpu(2, xgmi=[3]), "pcie"),
        (gpu(0, nvlinks=["switch"]), gpu(1), None),
        (gpu(0, nvlinks=["switch"]), None, None),
    ],
)
def test_the_link_between_two_gpus_is_named_only_where_both_were_read(source, target, link):
    assert link_between(source, target) == link
