from dataclasses import replace

import pytest
from support.host_faults import ROCE, only, verify, with_ports
from support.host_network import interfaces, ipv4_gid, mtus
from support.lab.machines import MI300X

ARP = "proc/sys/net/ipv4/conf/{}/{}".format
OPEN_ARP = {ARP(scope, name): 0 for scope in ("all", "eth0", "eth1") for name in ("arp_ignore", "arp_filter")}
ONE_SUBNET = {**interfaces(eth0="192.0.2.0/24", eth1="192.0.2.0/24"), **OPEN_ARP}


def link_local(*numbers):
    return {
        path: text for n in numbers for path, text in ipv4_gid(f"mlx5_{n}", f"169.254.1.{n + 1}", f"eth{n}").items()
    }


def test_rails_with_different_mtus():
    assert only(verify(ROCE, mtus(4192, 4191)), "roce_mtu_mixed").splitlines() == [
        "RDMA's MTU is 2048: eth1 has MTU 4191",
        "RDMA's MTU is 4096: eth0 has MTU 4192",
    ]
    assert verify(ROCE, mtus(4200, 9000)) == {}
    assert verify(with_ports({}, {"rate_gbps": 25}, machine=ROCE), mtus(4200, 1500)) == {}


def test_rails_in_one_subnet():
    assert only(verify(ROCE, ONE_SUBNET), "roce_arp_flux").startswith("eth0, eth1 are in 192.0.2.0/24")


@pytest.mark.parametrize(
    "cure",
    [
        {ARP("all", "arp_ignore"): 1},
        {ARP("eth0", "arp_filter"): 1, ARP("eth1", "arp_filter"): 1},
        {**interfaces(eth0="192.0.2.0/24", eth1="198.51.100.0/24"), **ipv4_gid("mlx5_1", "198.51.100.1", "eth1")},
    ],
)
def test_rails_that_answer_only_for_themselves(cure):
    assert verify(ROCE, {**ONE_SUBNET, **cure}) == {}


def test_link_local_addresses_do_for_a_cable_between_two_machines():
    assert verify(ROCE, link_local(0, 1)) == {}


@pytest.mark.parametrize(
    ("machine", "numbers"), [(ROCE, [1]), (replace(MI300X, gpus=MI300X.gpus[:4], ports=MI300X.ports[:4]), range(4))]
)
def test_link_local_addresses_on_a_fabric_are_a_fault(machine, numbers):
    assert len(only(verify(machine, link_local(*numbers)), "roce_without_gid").splitlines()) == len(numbers)
