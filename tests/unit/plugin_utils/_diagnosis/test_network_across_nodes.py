from dataclasses import replace

from support.gpu_diagnosis import evidence, report_of
from support.host_faults import ROCE, observe
from support.host_network import mtus, ufw
from support.lab.machines import H100_PAIR, NO_GPU


def found(*nodes):
    hosts = report_of({f"gpu{number}": node for number, node in enumerate(nodes)})["hosts"]
    return [evidence(host) for host in hosts.values()]


def test_only_the_node_with_the_odd_mtu_is_named():
    usual = observe(ROCE, mtus(4200, 4200))
    line = (
        "RDMA's MTU is 1024 (eth1 has MTU 1500) and 4096 (eth0 has MTU 4200); "
        "on 2 like node(s), such as gpu0, it is 4096 (eth0 has MTU 4200, eth1 has MTU 4200)"
    )
    assert found(usual, observe(ROCE, mtus(4200, 1500)), usual) == [{}, {"roce_mtu_differs": line}, {}]


def test_other_groups_and_unread_mtus_are_not_compared():
    apart = observe(ROCE, mtus(1500, 1500), gpufabric_drift_group="old")
    assert found(observe(ROCE, mtus(4200, 4200)), observe(ROCE), apart) == [{}, {}, {}]


def test_a_firewall_matters_beside_another_node_with_gpus():
    plain, with_rails = observe(replace(H100_PAIR, ports=()), ufw()), observe(files=ufw())
    assert list(found(plain, observe(NO_GPU, gpufabric_require_gpu=False))[0]) == ["single_node_only"]
    for node in (plain, with_rails):
        assert [(name, text.count("\n")) for name, text in found(node, node)[0].items()] == [
            ("firewall_blocks_jobs", 0)
        ]
