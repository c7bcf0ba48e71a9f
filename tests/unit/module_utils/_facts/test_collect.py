import json
import os
import shutil
import signal
import sys
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import guard
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts import collect as collect_module
from ansible_collections.gpufabric.stack.plugins.module_utils._facts import nvidia, toolkits
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.facts import collect
from support.lab import machines
from support.lab.machine import Gpu, Machine


@pytest.mark.parametrize(
    ("name", "platform"),
    [("H100_PAIR", "cuda"), ("PCIE_PAIRS", "cuda"), ("GB200", "cuda"), ("MI300X", "rocm"), ("NO_GPU", "none")],
)
def test_gpus_of_each_machine(tree, name, platform):
    machine = getattr(machines, name)
    facts = collect(sysroot=str(tree(machine)))
    assert facts["platform"] == platform
    assert [(gpu["name"], gpu["arch"], gpu["pci"], gpu["numa"]) for gpu in facts["gpus"]] == [
        (gpu.name, gpu.arch, gpu.pci, gpu.numa) for gpu in machine.gpus
    ]
    assert facts["lost_gpus"] == []
    assert (facts["driver"] or {}).get("version") == (machine.driver_version if machine.gpus else None)


def test_sysroot_calls_no_library_and_runs_no_program(tree, monkeypatch):
    monkeypatch.delattr(collect_module, "read_nvidia")
    monkeypatch.delattr(toolkits, "run")
    root = tree(
        machines.SINGLE_H200,
        {
            "usr/local/cuda-12.8/bin/nvcc": "#!/bin/sh",
            "usr/local/cuda-12.8/include/cuda.h": "#define CUDA_VERSION 12080",
        },
    )
    (root / "usr/local/cuda").symlink_to("/usr/local/cuda-12.8")
    facts = collect(sysroot=str(root), python="/usr/bin/python3")
    assert [(toolkit["home"], toolkit["version"]) for toolkit in facts["toolkits"]] == [("/usr/local/cuda", "12.8")]
    assert (facts["python"], facts["driver"]["cuda"], facts["busy"]["state"]) == (None, None, None)
    for name in ("python", "driver.cuda", "busy.state", "toolkit.archs"):
        assert "sysroot" in facts["unknown"][name]


def test_links_stay_inside_the_tree(tmp_path, put):
    put(tmp_path, {"secret": "outside", "tree/secret": "inside"})
    for name, target in {"up": "../../secret", "absolute": "/secret", "loop": "loop"}.items():
        (tmp_path / "tree" / name).symlink_to(target)
    os.mkfifo(tmp_path / "tree/pipe")
    root = Sysroot(str(tmp_path / "tree"))
    assert [root.text(path) for path in ("/up", "/absolute", "/loop", "/pipe")] == ["inside", "inside", None, ""]


def test_an_unlisted_model_has_no_arch(tree):
    facts = collect(sysroot=str(tree(Machine((Gpu("NVIDIA Future", "sm_200", "0000:18:00.0"),)))))
    assert (facts["gpus"][0]["name"], facts["gpus"][0]["arch"]) == ("NVIDIA Future", None)
    assert "PCI id" in facts["unknown"]["gpus.0.arch"]


def test_gpus_without_a_driver_are_found_and_not_lost(tree):
    root = tree(machines.H100_PAIR)
    shutil.rmtree(root / "proc/driver/nvidia")
    shutil.rmtree(root / "sys/module/nvidia")
    facts = collect(sysroot=str(root))
    assert (facts["platform"], facts["driver"], facts["lost_gpus"], facts["busy"]["state"]) == ("cuda", None, [], False)
    assert [gpu["arch"] for gpu in facts["gpus"]] == ["sm_90"] * 2


def test_driver_files_that_hang_leave_the_other_facts(tree, monkeypatch):
    def information(root, pci):
        if root.exists("/proc/driver/nvidia"):
            signal.pause()
        return {}

    monkeypatch.setattr(nvidia, "_information", information)
    facts = collect(sysroot=str(tree(machines.H100_PAIR)), timeout=0.1)
    assert "no answer" in facts["unknown"]["gpus"]
    assert (facts["platform"], len(facts["gpus"]), len(facts["rdma"]["ports"])) == ("cuda", 2, 2)


@pytest.mark.parametrize("machine", [machines.H100_NVSWITCH, machines.MI300X])
def test_sharing_a_child_changes_no_readers_facts(tree, monkeypatch, machine):
    def one_child_each(record, readers, unknown):
        for reader in readers:
            guard.fill_in(record, [reader], unknown)

    root = str(tree(machine))
    shared = collect(sysroot=root)
    monkeypatch.setattr(collect_module, "fill_in", one_child_each)
    assert collect(sysroot=root) == shared


def test_facts_have_their_form_when_no_reader_answers(tree, monkeypatch):
    root = tree(machines.H100_PAIR)
    monkeypatch.setattr(Sysroot, "_on_disk", lambda *_: os._exit(1))
    facts = collect(sysroot=str(root))
    assert {"os", "gpus", "toolkit", "rdma", "busy.state", "host_health"} <= set(facts["unknown"])
    assert (set(facts["os"].values()), facts["platform"], facts["busy"]["state"]) == ({None}, "none", None)


def test_the_names_that_settings_may_use_are_those_of_the_facts(tree):
    assert sorted(collect(sysroot=str(tree(machines.NO_GPU)))) == sorted(collect_module.FACT_NAMES)


def test_os(tree):
    files = {
        "etc/os-release": "\ufeffID=ubuntu\r\nVERSION_ID=\"24.04\"\r\nID_LIKE='debian'",
        "proc/sys/kernel/osrelease": "6.8.0-45-generic\n",
        "proc/cpuinfo": "processor\t: 0\n\nprocessor\t: 1\n",
        "proc/meminfo": "MemTotal:  8388608 kB\n",
        "sys/fs/cgroup/memory.max": "2147483648\n",
        "run/systemd/container": "systemd-nspawn\n",
    }
    facts = collect(sysroot=str(tree(machines.NO_GPU, files)))
    expected = {"id": "ubuntu", "version": "24.04", "like": ["debian"], "kernel": "6.8.0-45-generic", "cpus": 2}
    expected.update(memory_mb=2048, container="systemd-nspawn", apt=False, boot_id=None)
    assert {key: facts["os"][key] for key in expected} == expected
    assert "No such file" in facts["unknown"]["os.boot_id"]


@pytest.mark.parametrize("machine", [machines.PCIE_PAIRS, machines.MI300X], ids=["cuda", "rocm"])
def test_garbled_files_fail_no_reader(tree, machine):
    files = dict.fromkeys(
        ["etc/os-release", "usr/local/cuda/version.json", "opt/rocm/.info/version", "proc/7/comm"], ""
    )
    root = tree(replace(machine, gpus=machine.gpus[:1], ports=machine.ports[:1]), files)
    paths = sorted(path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    keys = set(collect(sysroot=str(root)))

    @settings(max_examples=10, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=False), st.binary(max_size=20) | st.sampled_from([b"-1", b"9" * 5000, b"\xff"]))
    def check(random, junk):
        originals = {path: path.read_bytes() for path in random.sample(paths, len(paths) // 3)}
        for path, data in originals.items():
            path.write_bytes(data[: random.randint(0, len(data))] + junk)
        facts = collect(sysroot=str(root))
        for path, data in originals.items():
            path.write_bytes(data)
        assert set(facts) == keys
        assert "reading it failed" not in json.dumps(facts["unknown"])

    check()


def test_an_environment_has_the_machines_hardware_and_its_own_python(tree):
    machine = collect(sysroot=str(tree(machines.H100_PAIR)), python="/none")
    machine["unknown"]["rdma"] = "it hung"
    assert "python" in machine["unknown"]
    own = collect_module.collect_beside(machine, python=sys.executable, cuda_home=None, rocm_home=None, timeout=20)
    assert (own["gpus"], own["unknown"]["rdma"]) == (machine["gpus"], "it hung")
    assert (own["python"]["executable"], "python" in own["unknown"]) == (sys.executable, False)
