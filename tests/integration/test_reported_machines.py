"""Machines from public reports, each beside a twin: from their files and simulated libraries through to the report."""

import json
import os
import subprocess
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.scripts import environment_text
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support import gpu_faults
from support.fleet import observation
from support.gpu_diagnosis import evidence, hidden, host_tree, report_of
from support.host_faults import put
from support.host_network import interfaces, ipv4_gid, mtus, named, shm, ufw
from support.lab.images import simulated_libraries
from support.lab.machine import Gpu, Machine, Port
from support.lab.machines import B200_PAIR, H100_NVSWITCH, PCIE_PAIRS
from support.lab.sim.config import write_config

ROOT = Path(__file__).parents[2]
PROGRAM = """
import json, sys
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import collect
from ansible_collections.gpufabric.stack.plugins.module_utils._probes.peers import probe_peers
from support.gpu_diagnosis import LiveTree
print(json.dumps([collect(sysroot=LiveTree(sys.argv[1])), probe_peers(move_data="move" in sys.argv)]))
"""
TWO_A100 = Machine(PCIE_PAIRS.gpus[:2])
LAN = interfaces("eno1", eno1="192.0.2.0/24", docker0="172.17.0.0/16")
CONTAINER = {".dockerenv": ""}


@pytest.fixture
def observe(tmp_path_factory):
    def facts_and_peers(machine, files=None, rearrange=None, move_data=False):
        folder = tmp_path_factory.mktemp("node")
        write_config(machine, folder / "config")
        tree = host_tree(folder / "tree", machine)
        put(tree, {**LAN, **named("gpu01", "192.0.2.11"), **shm(65536), **(files or {})})
        if rearrange:
            rearrange(tree)
        env = {
            "PATH": os.environ["PATH"],
            "LD_LIBRARY_PATH": str(simulated_libraries()),
            "PYTHONPATH": f"{ROOT / 'collections'}:{ROOT / 'tests'}",
            "SIMGPU_CONFIG": str(folder / "config"),
        }
        argv = [sys.executable, "-c", PROGRAM, tree, "move" if move_data else "ask"]
        return json.loads(subprocess.check_output(argv, env=env, timeout=120))

    return facts_and_peers


def inspected(facts, components="none", **settings):
    return observation(facts, gpufabric_components=components, gpufabric_python=None, **settings)


def verify(*nodes, **settings):
    """Each node's entry in the report. The nodes of one fleet have the same GPUs."""
    fleet = {f"gpu{number:02}": inspected(facts, **settings) for number, (facts, _peers) in enumerate(nodes, start=1)}
    return list(report_of(fleet, peers=nodes[0][1])["hosts"].values())


def alarm(host):
    """The one finding that is more than information."""
    [finding] = (finding for finding in host["findings"] if finding["severity"] != "info")
    return finding


def quiet(*nodes):
    return [(host["status"], evidence(host)) for host in verify(*nodes)] == [("ready", {})] * len(nodes)


def test_a_container_with_the_default_shared_memory(observe):
    """NVIDIA/nccl#342."""
    cards = tuple(replace(gpu, name="NVIDIA GeForce RTX 2080", arch="sm_75") for gpu in PCIE_PAIRS.gpus)
    machine = Machine(cards, pcie_peer_access=False)
    [host] = verify(observe(machine, {**CONTAINER, **shm(64)}))
    assert (host["status"], alarm(host)["id"]) == ("degraded", "shm_too_small")
    assert "/dev/shm has 64 MiB" in alarm(host)["evidence"]
    assert all(option in alarm(host)["remedy"] for option in ("--shm-size", "--ipc=host"))
    [twin] = verify(observe(machine, {**CONTAINER, **shm(1024)}))
    assert (twin["status"], list(evidence(twin))) == ("ready", ["peer_access_partial"])


def test_a_name_that_resolves_to_loopback(observe):
    """pytorch/pytorch#15592."""

    def interface_in_a_job(facts):
        inputs = plan_fleet({"gpu01": inspected(facts, "job_env")})["gpu01"].decisions["job_env"].step.inputs
        script = f"{environment_text(inputs['variables'], inputs['paths'])}echo ${{GLOO_SOCKET_IFNAME-unset}}"
        return subprocess.check_output(["sh", "-c", script], env={"PATH": os.defpath}, text=True).strip()

    debian, twin = observe(TWO_A100, named("gpu01", "127.0.1.1")), observe(TWO_A100)
    assert [interface_in_a_job(facts) for facts, _peers in (debian, twin)] == ["eno1", "unset"]
    assert quiet(debian, twin)


def test_an_exclusion_list_that_admits_loopback(observe):
    """aws/deep-learning-containers#4756."""
    bad, twin = (
        observe(TWO_A100, {**CONTAINER, "etc/nccl.conf": f"NCCL_SOCKET_IFNAME={value}"})
        for value in ("^docker0", "^docker0,lo")
    )
    line = "/etc/nccl.conf has NCCL_SOCKET_IFNAME=^docker0, which selects lo"
    found = [(host["status"], evidence(host)) for host in verify(bad, bad)]
    assert found == [("degraded", {"socket_interface_local": line})] * 2
    assert quiet(twin, twin)


def test_a_firewall_that_admits_only_ssh(observe):
    """sgl-project/sglang#3794."""
    bad, twin = observe(TWO_A100, ufw()), observe(TWO_A100, ufw("-s 192.0.2.0/24"))
    for host in verify(bad, bad):
        assert (host["status"], list(evidence(host))) == ("degraded", ["firewall_blocks_jobs"])
        assert "ephemeral ports" in alarm(host)["summary"]
    assert quiet(twin, twin)


def test_roce_nodes_with_different_mtus(observe):
    """NVIDIA/nccl#1524."""
    rails = tuple(replace(port, link_layer="Ethernet", rate_gbps=200) for port in H100_NVSWITCH.ports[:2])
    large, small, jumbo = (observe(replace(TWO_A100, ports=rails), mtus(mtu, mtu)) for mtu in (4200, 1500, 9000))
    for host in verify(large, small):
        assert (host["status"], list(evidence(host))) == ("degraded", ["roce_mtu_differs"])
        assert all(text in alarm(host)["evidence"] for text in ("4096 (eth0 has MTU 4200", "1024 (eth0 has MTU 1500"))
    assert quiet(large, jumbo)


def test_fabric_manager_restarted_without_a_reset(observe):
    """NVIDIA/nccl#1488."""
    files = {path.lstrip("/"): text for path, text in {**gpu_faults.SWITCHES, **gpu_faults.MANAGER}.items()}
    bad, twin = (observe(replace(H100_NVSWITCH, multicast_error=code), files, move_data=True) for code in (1, 0))
    [host] = verify(bad)
    assert (host["status"], list(evidence(host))) == ("failed", ["multicast_broken"])
    assert "cuMulticastBindMem: CUDA_ERROR_INVALID_VALUE (1)" in alarm(host)["evidence"]
    assert all(words in alarm(host)["remedy"] for words in ("reboot", "reset the GPUs"))
    assert verify(bad, gpufabric_waive={"multicast_broken": "NVLS is off"})[0]["status"] == "ready"
    assert (quiet(twin), twin[1]["multicast"]["status"]) == (True, "ok")


RTX_5090 = Machine((Gpu("NVIDIA GeForce RTX 5090", "sm_120", "0000:19:00.0"),))
DESKTOP_CARD = {
    "sys/bus/pci/devices/0000:19:00.0/device": "0x2b85",
    "sys/bus/pci/devices/0000:19:00.0/class": "0x030000",
}


@pytest.mark.parametrize(("machine", "files"), [(RTX_5090, DESKTOP_CARD), (replace(B200_PAIR, ports=()), {})])
def test_blackwell_under_the_proprietary_module(observe, machine, files):
    """getsolus/packages#5575. The simulated NVML cannot start and count no GPU, so that answer is given."""
    nvml = {"error": None, "driver_version": "580.178.04", "cuda": "13.0", "gpus": [], "unreachable": []}
    closed = replace(machine, driver_flavor="proprietary")
    facts = gpu_faults.read(closed, {f"/{path}": text for path, text in files.items()}, nvml)
    [host] = verify((facts, gpu_faults.probe(code=100, gpus=[])))
    assert (host["status"], list(evidence(host)), hidden(host)) == ("failed", ["driver_not_open"], {"cuda_init_100"})
    assert all(gpu.pci in alarm(host)["evidence"] for gpu in machine.gpus)
    assert quiet(observe(machine, files))


def test_two_dgx_sparks_with_one_cable(observe):
    """As NVIDIA's guide connects them."""
    places = {"rocep1s0f0": "0000:01:00.0", "rocep1s0f1": "0000:01:00.1"}
    places.update(roceP2p1s0f0="0002:01:00.0", roceP2p1s0f1="0002:01:00.1")
    ports = tuple(
        Port(
            name, pci, None, "Ethernet", 200 if pci[-1] == "1" else 40, active=pci[-1] == "1", gid_index=0, pcie_width=4
        )
        for name, pci in places.items()
    )
    spark = Machine((Gpu("NVIDIA GB10", "sm_121", "000f:01:00.0", pcie_width=0),), ports)

    def four_lanes(tree):
        for path in tree.glob("sys/devices/pci000[02]*/**/max_link_width"):
            path.write_text("4")

    def node(address):
        return observe(spark, ipv4_gid("rocep1s0f1", address, "eth1") if address else {}, four_lanes)

    assert quiet(node("169.254.10.1"), node("169.254.10.2"))
    assert quiet(node("192.168.100.10"))
    assert list(evidence(verify(node(None))[0])) == ["roce_without_gid"]


def under_hyper_v(tree):
    """Each device alone under a root complex of its own, on the VMBus."""
    for link in (tree / "sys/bus/pci/devices").iterdir():
        bus = tree / "sys/devices/LNXSYSTM:00/LNXSYBUS:00/ACPI0004:00/VMBUS:00"
        folder = bus / str(uuid.uuid5(uuid.NAMESPACE_OID, link.name)) / f"pci{link.name[:7]}" / link.name
        driver = (link / "driver").resolve()
        folder.parent.mkdir(parents=True)
        link.resolve().rename(folder)
        adapters = {tree / "sys/class/infiniband" / path.name: path for path in folder.glob("infiniband/*")}
        for name, target in {link: folder, folder / "driver": driver, **adapters}.items():
            name.unlink()
            name.symlink_to(os.path.relpath(target, name.parent))
    put(tree, {"sys/class/dmi/id/product_name": "Virtual Machine"})


def test_azure_pairs_each_rail_with_its_own_gpu(observe):
    """Azure/azhpc-images, topology/ndv5-topo.xml. The paths in sysfs are not from a real machine."""
    domains = (1, 2, 3, 8, 9, 10, 11, 12)
    gpus = tuple(replace(gpu, pci=f"{d:04x}:00:00.0") for gpu, d in zip(H100_NVSWITCH.gpus, domains, strict=True))
    rails = tuple(Port(f"mlx5_ib{index}", f"010{index + 1}:00:00.0", near_gpu=index) for index in range(8))
    front_end = Port("mlx5_an0", "a0b1:00:02.0", link_layer="Ethernet", rate_gbps=100)

    def node(ports):
        return observe(replace(H100_NVSWITCH, gpus=gpus, ports=(front_end, *ports)), rearrange=under_hyper_v)

    def nearest(facts):
        return [port["nearest_gpu"] for port in facts["rdma"]["ports"]]

    whole = node(rails)
    assert (nearest(whole[0]), quiet(whole)) == ([None, *range(8)], True)
    assert nearest(node(rails[1:])[0]) == [None] * 4 + [4, 5, 6, 7]
