import shutil
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.amd import gfx_name, read_rocm_hardware
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.busy import read_workload
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.nvidia import read_cuda_hardware
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.pci import scan_gpus
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.records import Hardware
from support.facts import checked
from support.lab.machines import H100_PAIR, MI300X, NO_GPU

FIRST, SECOND = H100_PAIR.gpus
ONE_LOST = replace(H100_PAIR, gpus=(FIRST, replace(SECOND, lost=True)))
AMD_PAIR = replace(MI300X, gpus=MI300X.gpus[:2], ports=())
NODES = "sys/class/kfd/kfd/topology/nodes"


def nvml(*gpus, unreachable=(), processes=(), error=None):
    common = {"uuid": "GPU-0", "mig": False, "processes": processes}
    return {
        "error": error and {"kind": error, "message": f"NVML: {error}"},
        "driver_version": None if error else "580.178.04",
        "cuda": None if error else "13.0",
        "gpus": [
            {"index": i, "name": gpu.name, "pci": gpu.pci, "arch": gpu.arch, **common} for i, gpu in enumerate(gpus)
        ],
        "unreachable": [{"index": index, "message": "GPU is lost"} for index in unreachable],
    }


def cuda(path, answer=None, container=False):
    root = Sysroot(str(path))
    return checked(Hardware, read_cuda_hardware(root, scan_gpus(root), answer, container, {}))


def rocm(path, unknown=None):
    root = Sysroot(str(path))
    return checked(Hardware, read_rocm_hardware(root, scan_gpus(root), False, {} if unknown is None else unknown))


@pytest.mark.parametrize(
    ("machine", "answer", "container", "lost"),
    [
        pytest.param(ONE_LOST, None, False, [SECOND.pci], id="no NVML"),
        pytest.param(ONE_LOST, nvml(FIRST), True, [SECOND.pci], id="container that has all the others"),
        pytest.param(H100_PAIR, nvml(FIRST), False, [SECOND.pci], id="bound but not listed"),
        pytest.param(H100_PAIR, nvml(FIRST), True, [], id="hidden from a container"),
        pytest.param(H100_PAIR, nvml(FIRST, unreachable=[1]), True, [SECOND.pci], id="unreachable"),
        pytest.param(NO_GPU, nvml(FIRST), False, [], id="no sysfs and no proc"),
        pytest.param(NO_GPU, nvml(FIRST, unreachable=[1]), False, [None], id="unreachable with no sysfs"),
    ],
)
def test_lost_gpus(tree, machine, answer, container, lost):
    facts = cuda(tree(machine), answer, container)
    assert [gpu["pci"] for gpu in facts["gpus"]] == [FIRST.pci]
    assert [gpu["pci"] for gpu in facts["lost_gpus"]] == lost
    assert facts["driver"]["version"] == "580.178.04"


def test_a_gpu_kept_for_virtual_machines_is_not_lost(tree):
    root = tree(ONE_LOST)
    (root / "sys/bus/pci/devices" / SECOND.pci / "driver").symlink_to("../drivers/vfio-pci")
    assert cuda(root, nvml(FIRST))["lost_gpus"] == []


def test_an_excluded_gpu_is_not_lost(tree):
    root = tree(H100_PAIR, {f"proc/driver/nvidia/gpus/{SECOND.pci}/information": "GPU Excluded:\t Yes\n"})
    assert cuda(root, nvml(FIRST))["lost_gpus"] == []


def test_a_library_mismatch_keeps_the_gpus_and_both_versions(tree):
    root = tree(replace(H100_PAIR, driver_flavor="proprietary"), {"usr/lib64/libnvidia-ml.so.590.48.01": ""})
    (root / "usr/lib64/libnvidia-ml.so.1").symlink_to("libnvidia-ml.so.590.48.01")
    facts = cuda(root, nvml(error="mismatch"))
    driver = facts["driver"]
    assert (driver["version"], driver["library_version"], driver["flavor"]) == (
        "580.178.04",
        "590.48.01",
        "proprietary",
    )
    assert (driver["error"]["kind"], driver["cuda"], len(facts["gpus"])) == ("mismatch", None, 2)


@pytest.mark.parametrize(
    ("stream_ops", "dwords", "expected"),
    [
        ("1", "PeerMappingOverride=1;", True),
        ("1", "RmDisableInforomBBX=1; PeerMappingOverride=0x1", True),
        ("0", "PeerMappingOverride=1;", False),
        ("1", "PeerMappingOverride=10", False),
        ("1", "", False),
    ],
)
def test_ibgda_options(tree, stream_ops, dwords, expected):
    params = {"EnableStreamMemOPs": stream_ops, "RegistryDwords": dwords}
    driver = cuda(tree(replace(H100_PAIR, ports=(), driver_params=params)))["driver"]
    assert (driver["ibgda_options"], driver["params"]["RegistryDwords"]) == (expected, dwords)


def test_gfx_names():
    assert list(map(gfx_name, (90010, 90402, 90500, 110501))) == ["gfx90a", "gfx942", "gfx950", "gfx1151"]


def test_partitions_of_a_card_count_once(tree, put):
    root = tree(AMD_PAIR)
    partition = (root / NODES / "2/properties").read_text().replace(f"location_id {0x1800}", f"location_id {0x1801}")
    put(root, {f"{NODES}/10/properties": partition})
    assert [gpu["pci"] for gpu in rocm(root)["gpus"]] == [gpu.pci for gpu in AMD_PAIR.gpus]


def test_an_amd_gpu_is_lost_only_if_its_node_is_gone(tree):
    root, unknown = tree(AMD_PAIR), {}
    (root / NODES / "3/properties").unlink()
    assert rocm(root, unknown)["lost_gpus"] == []
    assert "nodes/3/properties" in unknown["gpus"]
    shutil.rmtree(root / NODES / "3")
    assert [gpu["pci"] for gpu in rocm(root)["lost_gpus"]] == [AMD_PAIR.gpus[1].pci]


def slurmstepd(title):
    return {"proc/9/comm": "slurmstepd\n", "proc/9/cmdline": title}


@pytest.mark.parametrize(
    ("machine", "answer", "files", "state", "reason"),
    [
        (NO_GPU, nvml(error="no_library"), {}, False, None),
        (H100_PAIR, nvml(FIRST), {}, False, None),
        (H100_PAIR, nvml(FIRST, processes=[42]), {"proc/42/comm": "python\n"}, True, "process 42 (python) uses GPU 0"),
        (H100_PAIR, nvml(FIRST, processes=[42]), {}, True, "process 42 uses GPU 0"),
        (H100_PAIR, nvml(FIRST, processes=[42]), {"proc/42/comm": "nvidia-cuda-mps\n"}, False, None),
        (H100_PAIR, nvml(FIRST, processes=None), {}, None, "the processes of GPU 0 could not be listed"),
        (H100_PAIR, nvml(FIRST, unreachable=[1]), {}, None, "the processes of GPU 1 could not be listed"),
        (H100_PAIR, nvml(error="hung"), {}, None, "the GPUs' processes could not be listed: NVML: hung"),
        (H100_PAIR, nvml(error="hung"), slurmstepd("slurmstepd: [77.batch]"), True, "Slurm job 77 is running"),
        (NO_GPU, nvml(error="no_library"), slurmstepd("/usr/sbin/slurmstepd\0infinity"), False, None),
        (replace(AMD_PAIR, jobs=((0, 42),)), nvml(error="no_library"), {}, True, "process 42 uses an AMD GPU"),
    ],
)
def test_busy(tree, machine, answer, files, state, reason):
    busy = read_workload(Sysroot(str(tree(replace(machine, ports=()), files))), answer, 20, {})["busy"]
    assert busy == {"state": state, "reasons": [reason] if reason else []}


@pytest.mark.parametrize(("name", "scheduler"), [("slurmd", "slurm"), ("kubelet", "kubernetes"), ("sshd", None)])
def test_scheduler(tree, name, scheduler):
    assert read_workload(Sysroot(str(tree(NO_GPU, {"proc/9/comm": name}))), None, 20, {})["scheduler"] == scheduler


def test_a_failing_nvml_alone_makes_a_cuda_node(tree):
    facts = cuda(tree(NO_GPU), nvml(error="other"))
    assert (facts["platform"], facts["gpus"], facts["driver"]["error"]["kind"]) == ("cuda", [], "other")
    assert cuda(tree(NO_GPU), nvml(error="no_library")) is None
