"""The lab itself."""

import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from support.lab.lab import Lab
from support.lab.machines import H100_PAIR, NO_GPU

PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - ansible.builtin.ping:
      no_log: true
    - ansible.builtin.command: touch {{ path }}
      become: true
"""
OWNER = """
import time
from support.lab.lab import Lab
with Lab() as lab:
    lab.add("gpu01").wait()
    print(lab.folder, flush=True)
    time.sleep(600)
"""
COUNT_GPUS = """
import ctypes
cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
print(cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)), count.value)
"""


@pytest.fixture(scope="module")
def nodes(module_lab):
    return {"12": module_lab.add("gpu12", torch=True), "13": module_lab.add("gpu13", release="13")}


@pytest.mark.parametrize("release", ["12", "13"])
def test_node_boots_on_a_closed_network(nodes, release):
    node = nodes[release]
    assert f'VERSION_ID="{release}"' in node.read("/etc/os-release")
    assert node.run("systemctl", "--failed", "--no-legend").stdout == ""
    assert [route["dst"] for route in json.loads(node.run("ip", "-j", "route").stdout)] == ["10.77.0.0/24"]
    assert node.run("ip", "-6", "route", "show", "default").stdout == ""
    for other in nodes.values():
        assert node.run("getent", "hosts", other.name).stdout.split() == [other.address, other.name]
    assert node.run("sudo", "-n", "true", user="ops", check=False).returncode == 1
    node.run("apt-get", "update")
    node.run("apt-get", "install", "--yes", "libibumad3")


def test_layers_and_index(module_lab, nodes):
    node = nodes["12"]
    pip = ["/opt/env/bin/pip", "install", "--index-url", module_lab.index_url, "--trusted-host", "10.77.0.1"]
    node.run(*pip, "--no-deps", "nvidia-nvshmem-cu13==3.3.24", user="alice")
    installed = node.run("/opt/env/bin/pip", "freeze", user="alice").stdout.split()
    assert {"torch==2.14.1", "nvidia-nvshmem-cu13==3.3.24"} <= set(installed)
    node.write("/tmp/k.cu", "__global__ void k() {}\nint main() { return 0; }\n")
    node.run("/usr/local/cuda/bin/nvcc", "-cudart=shared", "-o", "/tmp/k", "/tmp/k.cu")


def test_machine_changes_live(nodes):
    node = nodes["13"]
    assert node.run("ls", "/proc/driver/nvidia/gpus").stdout.split() == [gpu.pci for gpu in H100_PAIR.gpus]
    assert node.run("python3", "-c", COUNT_GPUS, user="ops").stdout == "0 2\n"
    node.set_machine(replace(H100_PAIR, cuinit_error=802))
    assert node.run("python3", "-c", COUNT_GPUS).stdout == "802 0\n"
    node.set_machine(NO_GPU)
    assert node.run("ls", "/sys/bus/pci/devices").stdout == ""
    assert not node.exists("/proc/driver/nvidia")
    assert node.exists("/sys/class/net/lab0/address")


def test_play_and_power(module_lab, nodes, tmp_path):
    (tmp_path / "play.yml").write_text(PLAYBOOK)
    (tmp_path / "hosts.ini").write_text("[gpu_nodes]\ngpu12\ngpu13\n")
    nodes["13"].stop()
    result = module_lab.play(tmp_path / "play.yml", inventory=tmp_path / "hosts.ini", settings={"path": "/root/mark"})
    assert (result.rc, result.recap["gpu12"]["changed"], result.recap["gpu13"]["unreachable"]) == (4, 1, 1)
    assert result.modules == {"gpu12": ["ping", "command"], "gpu13": []}
    nodes["12"].kill()
    for node in nodes.values():
        node.start()
    assert [node.exists("/root/mark") for node in nodes.values()] == [True, False]


def test_a_killed_lab_leaves_nothing(module_lab):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen([sys.executable, "-c", OWNER], stdout=subprocess.PIPE, text=True, env=environment) as owner:
        try:
            folder = Path(owner.stdout.readline().strip())
            cgroup = (folder / "cgroup").readlink()
            pids = [pid for procs in cgroup.rglob("cgroup.procs") for pid in procs.read_text().split()]
        finally:
            owner.kill()
    assert pids
    for _attempt in range(300):
        with Lab():
            if not folder.exists():
                break
        time.sleep(0.1)
    assert not folder.exists()
    assert not cgroup.exists()
    assert [pid for pid in pids if Path("/proc", pid).exists()] == []
    assert str(folder) not in Path("/proc/mounts").read_text()
    assert module_lab.folder.exists()
