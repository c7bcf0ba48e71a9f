from dataclasses import replace

import pytest
from support.host_faults import (
    CONTAINER,
    DEVICES,
    LIB,
    POLLING,
    PORT,
    RDMA,
    ROCE,
    VERBS,
    link,
    only,
    step,
    verify,
    with_ports,
)
from support.lab.machine import Port
from support.lab.machines import B200, H100_PAIR


def test_a_roce_port_has_only_link_local_gids():
    machine = with_ports({}, {"gid_index": 0}, machine=ROCE)
    assert only(verify(machine), "roce_without_gid").startswith(f"/{PORT('mlx5_1', 'gids')} has no")
    assert verify(machine, {"etc/nccl.conf": "NCCL_IB_HCA=^mlx5_1"}) == {}


@pytest.mark.parametrize(
    "values", [{"state": "1: DOWN", "lid": "0xffff"}, {"state": "2: INIT", "lid": "0x0"}, {"lid": "0x0"}]
)
def test_a_link_without_a_lid(values):
    evidence = only(verify(files={**link("mlx5_0", values), **link("mlx5_1", values)}), "port_without_lid")
    assert f"phys_state is 5: LinkUp, lid is {values['lid']}" in evidence


def test_a_rail_that_polls():
    machine = replace(B200, gpus=B200.gpus[:3], ports=B200.ports[:3])
    evidence = only(verify(machine, link("mlx5_2", POLLING)), "rail_without_link")
    assert "mlx5_2/ports/1: state is 1: DOWN, phys_state is 2: Polling" in evidence


def test_only_the_management_ports_are_active():
    machine = replace(H100_PAIR, ports=with_ports(*[{"active": False}] * 2).ports + B200.ports[8:9])
    assert len(only(verify(machine), "no_active_port").splitlines()) == 2


def test_a_container_without_devices_or_the_right_to_use_them():
    assert "has no file in /dev/infiniband" in only(verify(files=CONTAINER), "rdma_devices_not_passed")
    probes = {"rdma": {"error": None, "device_files": True, "devices": {"mlx5_0": None, "mlx5_1": "not permitted"}}}
    found = verify(files={**CONTAINER, **DEVICES}, probes=probes, **RDMA)
    assert set(found) == {"container_memlock", "rdma_device_unusable"}
    assert found["rdma_device_unusable"] == "mlx5_1: not permitted"


@pytest.mark.parametrize("lost", ["etc/libibverbs.d/mlx5.driver", f"{LIB}/libibverbs/libmlx5-rdmav34.so"])
def test_libibverbs_has_no_provider(lost):
    probes = {"rdma": {"error": None, "device_files": True, "devices": {}}}
    found = verify(files={name: text for name, text in VERBS.items() if name != lost}, probes=probes, **RDMA)
    assert only(found, "verbs_provider_missing") == f"/{lost.replace('34', '*')} is missing, for mlx5_0, mlx5_1"


def test_the_kernel_has_no_interface_for_libibverbs():
    assert "infiniband_verbs" in only(verify(files={"sys/module/ib_core/initstate": "live"}), "uverbs_not_loaded")


@pytest.mark.parametrize(
    ("path", "line", "entry"),
    [
        ("etc/nccl.conf", "NCCL_IB_GID_INDEX=3", "gids/3 is empty"),
        ("etc/environment", 'NVSHMEM_IB_GID_INDEX="1"', "gids/1 is fe80::ff:fe00:1 (RoCE v2)"),
    ],
)
def test_one_gid_index_for_all_nodes(path, line, entry):
    machine = with_ports(*[{"gid_index": 5}] * 2, machine=ROCE)
    evidence = only(verify(machine, {path: line}), "gid_index_wrong")
    assert evidence.startswith(f"/{path} has")
    assert f"{entry}; the routable one is 5" in evidence
    assert step("job_env", machine, job_env_gid_index=True).inputs["variables"]["NCCL_IB_GID_INDEX"] == "5"


def test_the_fast_adapters_have_other_names_on_this_node():
    machine = replace(H100_PAIR, ports=(*H100_PAIR.ports, Port("mlx5_3", "0000:70:00.0", rate_gbps=100)))
    assert step("job_env", machine).inputs["variables"]["NCCL_IB_HCA"] == "=mlx5_0:1,mlx5_1:1"
    found = verify(machine, {"etc/nccl.conf": "NCCL_IB_HCA==mlx5_0:1,mlx5_3:1"})
    assert only(found, "hca_list_wrong").endswith("which leaves out mlx5_1:1")
