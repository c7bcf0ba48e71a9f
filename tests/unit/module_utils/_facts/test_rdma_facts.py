from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.rdma import read_rdma
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.records import Rdma
from support.facts import checked, collect
from support.lab.machine import Machine, Port
from support.lab.machines import B200, NO_GPU

ROCE = Port("rocep25s0", "0000:19:00.0", link_layer="Ethernet", rate_gbps=200)
FOLDER = "sys/class/infiniband/rocep25s0/ports/1"


def rdma(root):
    return checked(Rdma, read_rdma(Sysroot(str(root)), [], {}))


def test_rails_and_management_ports(tree):
    ports = collect(sysroot=str(tree(B200)))["rdma"]["ports"]
    assert [(port["device"], port["nearest_gpu"], port["management"]) for port in ports] == [
        (port.device, port.near_gpu, port.management) for port in B200.ports
    ]


def test_a_port_knows_how_far_each_gpu_is(tree):
    port = collect(sysroot=str(tree(B200)))["rdma"]["ports"][1]
    assert port["gpu_distances"] == ["NODE", "PXB", "NODE", "NODE", *["SYS"] * 4]


def test_a_roce_port(tree):
    assert rdma(tree(Machine(ports=(replace(ROCE, gid_index=5, active=False),))))["ports"] == [
        {
            "device": "rocep25s0",
            "port": 1,
            "active": False,
            "link_layer": "Ethernet",
            "rate_gbps": 200,
            "gid_index": 5,
            "driver": "mlx5_core",
            "pci": "0000:19:00.0",
            "netdev": "eth0",
            "state": "1: DOWN",
            "physical_state": "3: Disabled",
            "lid": 0,
            "firmware": None,
            "device_file": None,
            "nearest_gpu": None,
            "gpu_distances": [],
            "management": False,
        }
    ]


@pytest.mark.parametrize(("ipv4_index", "ipv6", "expected"), [(0, False, None), (0, True, 2), (5, True, 5)])
def test_gid_is_routable_and_ipv4_first(tree, put, ipv4_index, ipv6, expected):
    root = tree(Machine(ports=(replace(ROCE, gid_index=ipv4_index),)))
    if ipv6:
        put(root, {f"{FOLDER}/gids/2": "2001:db8::1", f"{FOLDER}/gid_attrs/types/2": "RoCE v2"})
    assert rdma(root)["ports"][0]["gid_index"] == expected


def dpkg(package, version, status="install ok installed"):
    return {"var/lib/dpkg/status": f"Package: {package}\nStatus: {status}\nPriority: optional\nVersion: {version}\n\n"}


@pytest.mark.parametrize(
    ("files", "stack", "version"),
    [
        ({}, "none", None),
        (dpkg("libibverbs1", "44.0-2"), "distro", "44.0-2"),
        (dpkg("libibverbs1", "2507mlnx58-1", "hold ok installed"), "mlnx_ofed", "2507mlnx58-1"),
        (dpkg("mlnx-ofed-kernel-dkms", "5.8", "deinstall ok config-files"), "none", None),
        ({"usr/bin/ofed_info": "echo MLNX_OFED_LINUX-5.8-1.0.1.1:"}, "mlnx_ofed", "5.8-1.0.1.1"),
        ({"usr/bin/ofed_info": "echo OFED-internal-25.10-1.7.1:"}, "doca", "25.10-1.7.1"),
        ({"opt/amazon/efa_installed_packages": "# EFA installer version: 1.34.0\n"}, "efa", "1.34.0"),
    ],
)
def test_stack(tree, files, stack, version):
    assert rdma(tree(NO_GPU, files)) == {"stack": stack, "stack_version": version, "ports": []}
