import pytest
from support.made_up_reports import evidence, found, node, rails, report


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"gpufabric_expect_gpus": "8"}, "1, and not 8"),
        ({"gpufabric_expect_active_ports": 3}, "2 of 3"),
        ({"gpufabric_expect_rate_gbps": 800}, "/sys/class/infiniband/mlx5_0/ports/1/rate: 400 Gb/s, below 800"),
        ({"gpufabric_expect_rate_gbps": 800, "gpufabric_expect_active_ports": 1}, "0 of 1 at 800 Gb/s"),
        ({"gpufabric_expect": "\r\ndriver.flavor == 'proprietary'\r\n"}, 'found "open"'),
        ({"gpufabric_expect": {"two": "length(rdma.ports[?active]) > `2`"}}, "two: found 2"),
        ({"gpufabric_expect": ["length(scheduler) > `0`"]}, "cannot be evaluated"),
        ({"gpufabric_expect": ["length(lost_gpus)"]}, "found 0"),
    ],
)
def test_an_unmet_expectation_fails_the_node(settings, told):
    result = report({"a": node(rails(0, 1), **settings)})
    assert result["counts"] == {"failed": 1}
    assert told in evidence(result, "a")


def test_met_expectations_are_silent():
    settings = {"gpufabric_expect_gpus": 1, "gpufabric_expect_active_ports": 2, "gpufabric_expect_rate_gbps": 400}
    expect = ["gpus[0:1] | [0].arch == 'sm_90'", "max_by(rdma.ports, &rate_gbps).active", "!(lost_gpus[].pci)"]
    assert not found(report({"a": node(rails(0, 1), gpufabric_expect=expect, **settings)}))
