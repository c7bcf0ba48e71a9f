from dataclasses import replace

import pytest
from support.host_faults import (
    CONTAINER,
    DEVICES,
    EFA,
    POLLING,
    ROCE,
    SESSION,
    UVERBS,
    VERBS,
    link,
    observe,
    verify,
    with_ports,
)
from support.lab import machines
from support.lab.machine import Port
from support.lab.machines import B200, H100_PAIR

SPARES = (Port("mlx5_2", "0000:70:00.0"), Port("mlx5_3", "0000:78:00.0", link_layer="Ethernet", active=False))
FRONT_END = Port("mlx5_2", "0000:70:00.0", link_layer="Ethernet", rate_gbps=100, gid_index=0)
ONE_GPU = replace(ROCE, gpus=ROCE.gpus[:1], ports=with_ports(*[{"gid_index": 0}] * 2, machine=ROCE).ports)
HEALTHY = {
    "infiniband": (H100_PAIR, {**UVERBS, **DEVICES, "etc/nccl.conf": "NCCL_IB_GID_INDEX=3\nNCCL_IB_HCA=mlx5"}),
    "roce": (ROCE, {"etc/nccl.conf": "NCCL_IB_GID_INDEX=7", "etc/environment": "NCCL_IB_GID_INDEX=3"}),
    "spare names": (ROCE, {"etc/nccl.conf": "NCCL_IB_GID_INDEX=-1\nNCCL_IB_HCA=mlx5_0,mlx5_1,mlx5_9"}),
    "efa": (EFA, link("mlx5_0", {"link_layer": "InfiniBand"})),
    "spare ports": (replace(H100_PAIR, ports=H100_PAIR.ports + SPARES), link("mlx5_2", POLLING)),
    "front end without an address": (replace(H100_PAIR, ports=(*H100_PAIR.ports, FRONT_END)), {}),
    "unused Ethernet": (with_ports(*[{"active": False}] * 2, machine=ROCE), SESSION),
    "management ports": (replace(H100_PAIR, ports=H100_PAIR.ports + B200.ports[8:9]), link("mlx5_8", {"lid": "0x0"})),
    "session from before the limit": (H100_PAIR, {**SESSION, "etc/security/limits.d/a.conf": "@hpc - memlock -1"}),
    "virtual machine without RDMA": (machines.SINGLE_H200, SESSION),
    "container": (H100_PAIR, {**CONTAINER, **DEVICES, "proc/1/status": "CapEff:\t00000000a80465fb"}),
    "container with one GPU and the host's sysfs": (replace(ONE_GPU, driver_flavor="proprietary"), CONTAINER),
    "amd": (machines.MI300X_PAIR, {}),
}


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_machine_gives_no_finding(kind):
    machine, files = HEALTHY[kind]
    assert verify(machine, {**VERBS, **files}, gpufabric_components="none" if kind == "amd" else "gpudirect") == {}


def test_only_the_wanted_lines_of_the_environment_become_facts():
    node = observe(files={"etc/environment": "HF_TOKEN=secret\nNCCL_IB_HCA=mlx5"})
    assert node["observation"]["facts"]["host_health"]["variables"] == {
        "NCCL_IB_HCA": {"source": "/etc/environment", "value": "mlx5"}
    }


def test_what_could_not_be_read_is_no_finding():
    garbled = link("mlx5_0", dict.fromkeys(("state", "phys_state", "lid", "rate"), "?"))
    assert verify(files=garbled, facts={"host_health": None, "python": None}) == {}
