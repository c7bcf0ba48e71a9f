from dataclasses import replace

import pytest
from support.host_faults import only, verify
from support.host_network import interfaces, ufw
from support.lab.machines import H100_PAIR, NO_GPU

LAN = interfaces("eno1", docker0="172.17.0.0/16", eno1="192.0.2.0/24", eno2=None)
ALONE = replace(H100_PAIR, ports=())


def test_a_node_with_rails_or_a_scheduler_needs_its_ports_open():
    assert only(verify(files=ufw()), "firewall_blocks_jobs").endswith("no rule admits the TCP ports 32768 to 60999")
    assert list(verify(ALONE, ufw(), {"scheduler": "slurm"})) == ["firewall_blocks_jobs"]


def test_a_machine_that_works_alone_is_only_told():
    files = {**LAN, **ufw(), "etc/nccl.conf": "NCCL_SOCKET_IFNAME=lo"}
    assert len(only(verify(ALONE, files), "single_node_only").splitlines()) == 2
    assert verify(NO_GPU, files, gpufabric_require_gpu=False) == {}


@pytest.mark.parametrize(
    ("line", "finding", "ending"),
    [
        ("NCCL_SOCKET_IFNAME=^lo", "socket_interface_local", "which selects docker0"),
        ("NCCL_SOCKET_IFNAME=eno,lo", "socket_interface_local", "which selects lo"),
        ("GLOO_SOCKET_IFNAME=lo", "socket_interface_local", "which selects lo"),
        ("NCCL_SOCKET_IFNAME=eth0", "socket_interface_missing", "which matches nothing in /sys/class/net"),
        ("NCCL_SOCKET_IFNAME==eno", "socket_interface_missing", "which matches nothing in /sys/class/net"),
        ("GLOO_SOCKET_IFNAME=eno", "socket_interface_missing", "an interface that is not in /sys/class/net"),
        ("GLOO_SOCKET_IFNAME=eno1,ib0", "socket_interface_missing", "an interface that is not in /sys/class/net"),
    ],
)
def test_a_fixed_interface_that_does_not_fit(line, finding, ending):
    evidence = only(verify(files={**LAN, "etc/environment": line}), finding)
    assert (evidence.startswith(f"/etc/environment has {line}, "), evidence.endswith(ending)) == (True, True)


@pytest.mark.parametrize("value", ["eno", "=eno1", "ib,eno", "^lo,docker", "^=lo,docker0", "", "^"])
def test_a_fixed_interface_that_fits(value):
    assert verify(files={**LAN, "etc/nccl.conf": f"NCCL_SOCKET_IFNAME={value}\nGLOO_SOCKET_IFNAME=lo"}) == {}


def test_interfaces_that_cannot_be_listed_are_not_called_missing():
    assert verify(files={"etc/nccl.conf": "NCCL_SOCKET_IFNAME=eth0"}) == {}
