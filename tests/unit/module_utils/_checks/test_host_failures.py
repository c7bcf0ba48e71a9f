"""Failures of builds, kernel modules, ports and job environments that were reported in the field."""

import os
import subprocess
import venv
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import guard
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.observe import observe_job_env
from ansible_collections.gpufabric.stack.plugins.module_utils._components.nvshmem import prefix as _nvshmem
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import collect
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.python_env import read_python
from ansible_collections.gpufabric.stack.plugins.module_utils._kernel import modules
from ansible_collections.gpufabric.stack.plugins.module_utils._python.proof import prove
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import build_report
from support.fleet import gpus, observation, plan, probed, problems, receipts
from support.lab import machines
from support.lab.machine import Port
from support.lab.machines import B200, H100_PAIR
from support.lab.tree import write_tree

PORT = "sys/class/infiniband/{}/ports/1/{}".format
LIB = "usr/lib/x86_64-linux-gnu"
VERBS = {
    f"{LIB}/libibverbs.so.1": "",
    **{f"{LIB}/libibverbs/lib{name}-rdmav34.so": "" for name in ("mlx5", "efa")},
    **{f"etc/libibverbs.d/{name}.driver": f"driver {name}" for name in ("mlx5", "efa")},
}
UVERBS = {f"sys/class/infiniband_verbs/uverbs{n}/ibdev": f"mlx5_{n}" for n in (0, 1)}
DEVICES = {f"dev/infiniband/uverbs{n}": "" for n in (0, 1)}
SMALL = "Max locked memory         8388608              8388608              bytes"
SESSION = {"proc/70/comm": "sshd", "proc/70/cmdline": "sshd: ops@notty", "proc/70/limits": SMALL}
CONTAINER = {".dockerenv": "", "proc/1/limits": SMALL, "proc/1/status": "CapEff:\t00000000a80425fb", **UVERBS}
POLLING = {"state": "1: DOWN", "phys_state": "2: Polling", "lid": "0xffff"}
PEERMEM = {"kernel.peer_modules": ["nvidia_peermem"], "kernel.peer_memory_api": True}
DEEPEP = {"gpufabric_components": "deepep"}
GDRCOPY = {"gpufabric_components": "gdrcopy"}
GPUDIRECT = {"gpufabric_components": "gpudirect"}
RDMA = {"gpufabric_components": "rdma"}
JOB_ENV = {"gpufabric_components": "job_env"}
V1 = {"extension": "/opt/env/deep_ep_cpp.so", "generation": 1, "cubins": [90], "ptx": [], "nvshmem": None}
OWN_V1 = {"python.deepep": V1, "python.packages": {"deep-ep": {"version": "1.2.1+9af0e0d", "location": "/opt/env"}}}


def with_ports(*changes, machine=H100_PAIR):
    return replace(machine, ports=tuple(replace(p, **c) for p, c in zip(machine.ports, changes, strict=True)))


def link(device, values):
    return {PORT(device, name): value for name, value in values.items()}


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


ROCE = with_ports(*[{"link_layer": "Ethernet"}] * 2)
EFA = with_ports(*[{"link_layer": "Unknown", "driver": "efa", "rate_gbps": 100}] * 2)
PROPRIETARY = replace(H100_PAIR, driver_flavor="proprietary")


@pytest.fixture
def observe(tmp_path_factory, monkeypatch):
    """The hardware and the host come from a tree; what a tree cannot give comes from the made-up healthy node."""
    monkeypatch.setattr(guard, "isolated", lambda read, timeout: read())  # forking pytest is slow

    def look(machine=H100_PAIR, files=None, facts=None, **settings):
        root = tmp_path_factory.mktemp("node")
        write_tree(machine, root)
        put(root, files or {})
        read = collect(sysroot=str(root))
        assert read["host_health"] is not None, read["unknown"]
        taken = {
            key: read[key] for key in ("platform", "gpus", "driver", "rdma", "scheduler", "host_health", "unknown")
        }
        seen = {"job_env": observe_job_env(Sysroot(str(root)), "/opt/gpufabric")}
        facts = {**taken, "os.container": read["os"]["container"], **(facts or {})}
        return observation(facts, seen, **{"gpufabric_components": "none", **settings})

    return look


@pytest.fixture
def verify(observe):
    """The evidence of each finding that verify.yml shows, beside those that only ask for site.yml."""

    def run(*arguments, probes=None, **settings):
        plans = plan_fleet({"node": observe(*arguments, **settings)}, applying=False)
        records = probed(**(probes or {}))
        host = build_report(plans, {"node": records}, "verify", "2026-01-01T00:00:00+00:00")["hosts"]["node"]
        return {f["id"]: f["evidence"] for f in host["findings"] if f["id"] != "component_pending"}

    return run


@pytest.fixture
def step(observe):
    def planned(component, *arguments, **settings):
        node = observe(*arguments, gpufabric_components=component, **settings)
        return plan_fleet({"node": node})["node"].decisions[component].step

    return planned


def only(findings, finding_id):
    assert list(findings) == [finding_id]
    return findings[finding_id]


@pytest.fixture(scope="module")
def users_env(tmp_path_factory):
    """An environment whose DeepEP has code for sm_75 only, and links an NVSHMEM 3.3.24 outside it."""
    root = tmp_path_factory.mktemp("env")
    venv.create(root, symlinks=True)
    site, lib = next(root.glob("lib/*/site-packages")), root / "nvshmem/lib"
    header = "".join(
        f"#define NVSHMEM_VENDOR_{p}_VERSION {n}\n" for p, n in (("MAJOR", 3), ("MINOR", 3), ("PATCH", 24))
    )
    fatbin = "{0xBA55ED50, 0x100001, 64, 0, 2, 64, 0, 0, 0, 0, 0, 75}"
    put(root, {"nvshmem/include/non_abi/nvshmem_version.h": header, "nvshmem/lib/README": ""})
    put(site, {"deep_ep/__init__.py": "raise SystemExit('imported')"})
    put(site, {"nvidia_nvshmem_cu13-3.4.5.dist-info/METADATA": "Version: 3.4.5"})
    put(root, {"a.c": f'__attribute__((section(".nv_fatbin"))) const unsigned image[20] = {fatbin};'})
    compiler, host = ["cc", "-shared", "-nostdlib", root / "a.c", "-o"], lib / _nvshmem.NVSHMEM_LIBRARY
    subprocess.run([*compiler, host, f"-Wl,-soname,{host.name}"], check=True)
    subprocess.run([*compiler, site / "deep_ep_cpp.so", f"-Wl,--no-as-needed,-rpath,{lib}", host], check=True)
    return read_python(str(root / "bin/python"))


def python_of(environment):
    return {f"python.{key}": environment[key] for key in ("deepep", "nvshmem", "packages")}


def test_b1_the_build_gets_the_headers_that_cuda_13_moved():
    def environment(**facts):
        return plan(facts, **DEEPEP).decisions["deepep"].step.artifact.recipe["env"]

    assert environment()["CPATH"] == "@TOOLKIT@/include/cccl"
    assert "CPATH" not in environment(**{"toolkit.cccl": None})


def test_an_nvshmem_that_can_fail_on_roce_is_named_there_only(verify):
    linked = {"python.deepep": {**V1, "links_nvshmem": True}}
    assert "is 3.4.5, and the fix is in 3.5.19" in only(verify(ROCE, facts=linked), "nvshmem_fails_on_roce")
    assert verify(facts=linked) == {}
    assert verify(ROCE, facts={**linked, "python.nvshmem.version": "3.7.2"}) == {}
    assert verify(ROCE, facts={"python.deepep": {**V1, "generation": 2, "links_nvshmem": False}}) == {}


def test_sglangs_wheel_beside_a_newer_nvshmem_is_called_unproven_and_not_broken(verify):
    wheel = {"python.packages": {"sgl-deep-ep": {"version": "0.1.3.post2", "location": "/opt/env"}}}
    facts = {**wheel, "python.deepep": {**V1, "links_nvshmem": True}, "python.nvshmem.version": "3.7.2"}
    assert "hangs with NVSHMEM 3.7.2" in only(verify(facts=facts), "deepep_wheel_unproven")


def test_any_installed_deepep_is_held_against_the_calls_of_vllm(verify):
    def beside(vllm, *interface):
        packages = {"vllm": {"version": vllm, "location": "/opt/env", "requires": {}}}
        return verify(facts={"python.packages": packages, "python.deepep": {**V1, "interface": list(interface)}})

    assert "vLLM 0.35.0 passes enable_shrink to deep_ep.Buffer" in only(beside("0.35.0", "Buffer"), "deepep_unfit")
    assert beside("0.35.0", "Buffer", "enable_shrink") == beside("0.24.0", "Buffer") == {}


def test_b2_deepep_and_nvshmem_go_as_a_pair(verify):
    newer = {"python.nvshmem.version": "3.5.19"}
    assert problems(plan(newer, deepep_preset="hybrid-ep", **DEEPEP)) == {"nvshmem_incompatible": "error"}
    assert "is 3.5.19" in only(verify(facts={**OWN_V1, **newer}), "deepep_nvshmem_hangs")
    other_commit = {"python.packages": {"deep-ep": {"version": "1.2.1+0123abc", "location": "/opt/env"}}}
    assert verify(facts={**OWN_V1, **newer, **other_commit}) == {}


def test_b3_code_for_another_arch(verify, users_env, tmp_path):
    recipe = plan({"gpus": gpus("sm_100")}, **DEEPEP).decisions["deepep"].step.artifact.recipe
    assert recipe["env"]["TORCH_CUDA_ARCH_LIST"] == "10.0"
    os.link(users_env["deepep"]["extension"], tmp_path / "a.so")
    with pytest.raises(Problem, match="no code for sm_100"):
        prove("python3", tmp_path, {"torch": None, "libraries": ["a.so"], "nvshmem": None, "archs": [100]})
    found = verify(facts={**python_of(users_env), "python.nvshmem": None})
    assert "has code for sm_75, and the GPUs are sm_90" in only(found, "deepep_wrong_arch")


def stage_nvshmem(tmp_path, files):
    put(tmp_path / "copy", dict.fromkeys(files, ""))
    (tmp_path / "stage").mkdir()
    with pytest.raises(Problem) as raised:
        _nvshmem._stage(
            Context({}), {"type": "folder", "path": str(tmp_path / "copy"), "uid": None}, "3.4.5", tmp_path / "stage"
        )
    return raised.value.finding.id


@pytest.mark.parametrize(
    ("files", "refusal"), [(_nvshmem.REQUIRED[1:], "nvshmem_incomplete"), (_nvshmem.REQUIRED, "nvshmem_no_ibgda")]
)
def test_b4_an_nvshmem_without_headers_or_ibgda_is_refused(tmp_path, files, refusal):
    assert stage_nvshmem(tmp_path, files) == refusal


def test_b5_torch_for_another_cuda_is_refused():
    assert problems(plan({"python.torch.cuda": "12.8"}, **DEEPEP)) == {"torch_toolkit_mismatch": "error"}


def test_b6_libmlx5_without_its_development_link(step, verify):
    assert "libibverbs-dev" in step("rdma").inputs["packages"]
    found = verify(files={"usr/bin/ofed_info": "echo OFED-internal-25.10-1.7.1:"}, **RDMA)
    assert only(found, "rdma_vendor_stack_incomplete") == "libmlx5.so"


def test_l1_the_staged_nvshmem_gets_the_name_that_linkers_look_for(tmp_path):
    stage_nvshmem(tmp_path, _nvshmem.REQUIRED)
    assert os.readlink(tmp_path / "stage/tree/lib/libnvshmem_host.so") == _nvshmem.NVSHMEM_LIBRARY


def test_l2_two_nvshmems(verify, users_env):
    assert "nvshmem_differs_from_torch" in problems(plan(nvshmem_version="3.3.24", **DEEPEP))
    found = verify(facts={**python_of(users_env), "python.deepep": {**users_env["deepep"], "cubins": [90]}})
    assert "nvshmem/lib, which is 3.3.24" in only(found, "deepep_other_nvshmem")
    wheels = {f"nvidia-nvshmem-cu{n}": {"version": v, "location": "/site"} for n, v in ((12, "3.3.9"), (13, "3.4.5"))}
    found = verify(facts={"python.deepep": V1, "python.packages": wheels})
    assert "/site has nvidia-nvshmem-cu12 3.3.9" in only(found, "nvshmem_wheels_clash")


def test_l3_pip_put_torchs_older_nccl_back(verify):
    older = {"python.nccl.version": "2.28.9"}
    assert problems(plan(older, deepep_preset="v2", **DEEPEP)) == {"nccl_too_old": "error"}
    assert "is 2.28.9" in only(verify(facts={"python.deepep": {**V1, "generation": 2}, **older}), "deepep_nccl_too_old")
    assert verify(facts={**OWN_V1, **older}) == {}


def test_d1_the_driver_was_loaded_without_the_ibgda_options(verify, step):
    default = replace(H100_PAIR, driver_params={})
    assert "params has EnableStreamMemOPs: '0'" in only(verify(default, facts=OWN_V1), "ibgda_options_missing")
    assert "PeerMappingOverride=1" in step("gpudirect", default, gpudirect_ibgda=True).inputs["options"]


def test_k1_peermem_is_installed_and_not_loaded(verify, step):
    found = verify(PROPRIETARY, facts=PEERMEM, **GPUDIRECT)
    assert "/sys/module/nvidia_peermem/initstate" in only(found, "peer_module_not_loaded")
    assert step("gpudirect", PROPRIETARY, facts=PEERMEM).inputs["peer_module"] == "nvidia_peermem"
    assert verify(facts=PEERMEM) == {}


def test_k2_an_old_nvshmem_does_not_see_peermem(verify):
    old = {**V1, "nvshmem": {"path": "/opt/nvshmem/lib", "version": "3.2.5"}}
    facts = {"python.deepep": old, "python.nvshmem": None, "kernel.loaded": ["nvidia_peermem"]}
    assert "is 3.2.5" in only(verify(PROPRIETARY, facts=facts), "nvshmem_misses_peer_module")
    assert verify(PROPRIETARY, {"sys/kernel/mm/memory_peers/nv_mem/version": "1.3"}, facts) == {}
    assert problems(plan({"python.nvshmem.version": "3.2.5"}, **DEEPEP)) == {"nvshmem_incompatible": "error"}


def test_k3_an_rdma_core_without_the_peer_memory_interface(verify, step):
    facts = {**PEERMEM, "kernel.peer_memory_api": False}
    assert step("gpudirect", facts=facts).version == "dmabuf"
    found = verify(PROPRIETARY, facts=facts, **GPUDIRECT)
    assert "no ib_register_peer_memory_client" in only(found, "gpudirect_unavailable")


def test_k4_the_module_goes_by_what_is_installed_and_two_clash(verify, step):
    assert step("gpudirect", facts={**PEERMEM, "kernel.peer_modules": ["nv_peer_mem"]}).version == "nv_peer_mem"
    found = verify(facts={"kernel.loaded": ["nvidia_peermem", "nv_peer_mem"]})
    assert "/sys/module/nv_peer_mem/initstate" in only(found, "peer_modules_clash")


def test_k5_gdrdrv_needs_the_drivers_sources_and_is_proven_by_its_module(step):
    assert problems(plan({"kernel.nvidia_sources": []}, **GDRCOPY)) == {"nvidia_sources_missing": "error"}
    evidence = step("gdrcopy").evidence
    assert (evidence["dkms"], evidence["gdrdrv"]) == (["gdrdrv"], True)


def test_k6_a_gdrcopy_older_than_the_kernel_is_refused():
    kernel = {"os.kernel": "6.15.0-1"}
    assert problems(plan(kernel, gdrcopy_version="2.5.1", **GDRCOPY)) == {"gdrcopy_too_old": "error"}
    assert problems(plan(kernel, **GDRCOPY)) == {}


def test_k7_gdrdrv_is_loaded_without_its_device_file(verify, monkeypatch):
    loaded = {"proc/devices": "Character devices:\n511 gdrdrv"}
    assert "/dev/gdrdrv is missing" in only(verify(files=loaded), "gdrdrv_device_wrong")
    assert verify(files={**loaded, "dev/gdrdrv": ""}) == verify(files={**loaded, ".dockerenv": ""}) == {}
    monkeypatch.setattr(Sysroot, "device_major", lambda root, path: 511)
    assert verify(files={**loaded, "dev/gdrdrv": ""}) == {}
    stale = verify(files={"proc/devices": "510 gdrdrv", "dev/gdrdrv": ""})
    assert "not the character device with major 510" in only(stale, "gdrdrv_device_wrong")


def test_k8_secure_boot_without_an_enrolled_key(verify):
    facts = {"kernel.unenrolled_key": "mok.pub is not enrolled"}
    assert only(verify(facts=facts, **GDRCOPY), "secure_boot_key") == "mok.pub is not enrolled"
    assert modules.load_failure("gdrdrv", "Key was rejected by service", "", "").finding.id == "module_key_rejected"


def test_n1_a_roce_port_has_only_link_local_gids(verify):
    machine = with_ports({}, {"gid_index": 0}, machine=ROCE)
    assert only(verify(machine), "roce_without_gid").startswith(f"/{PORT('mlx5_1', 'gids')} has no")
    assert verify(machine, {"etc/nccl.conf": "NCCL_IB_HCA=^mlx5_1"}) == {}


@pytest.mark.parametrize(
    "values", [{"state": "1: DOWN", "lid": "0xffff"}, {"state": "2: INIT", "lid": "0x0"}, {"lid": "0x0"}]
)
def test_n2_a_link_without_a_lid(verify, values):
    evidence = only(verify(files={**link("mlx5_0", values), **link("mlx5_1", values)}), "port_without_lid")
    assert f"phys_state is 5: LinkUp, lid is {values['lid']}" in evidence


def test_n2_a_rail_that_polls(verify):
    machine = replace(B200, gpus=B200.gpus[:3], ports=B200.ports[:3])
    evidence = only(verify(machine, link("mlx5_2", POLLING)), "rail_without_link")
    assert "mlx5_2/ports/1: state is 1: DOWN, phys_state is 2: Polling" in evidence


def test_n2_only_the_management_ports_are_active(verify):
    machine = replace(H100_PAIR, ports=with_ports(*[{"active": False}] * 2).ports + B200.ports[8:9])
    assert len(only(verify(machine), "no_active_port").splitlines()) == 2


def test_n3_deepep_v1_on_adapters_that_are_not_mlx5(verify):
    found = verify(replace(EFA, driver_params={}), facts=OWN_V1)
    assert "mlx5_0/device/driver is efa" in only(found, "ibgda_needs_mlx5")
    assert verify(with_ports({"device": "ibp25s0"}, {"driver": "irdma"}), facts=OWN_V1) == {}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "/proc/70/limits, an SSH session's, is 8388608 bytes"),
        ({"etc/security/limits.conf": "* hard memlock unlimited\n#* soft memlock unlimited"}, "8388608"),
        ({"etc/security/limits.conf": "* - memlock -1", "etc/security/limits.d/z.conf": "* - memlock 64"}, "8388608"),
        ({"etc/security/limits.conf": "* - memlock unlimited", "etc/ssh/sshd_config": "UsePAM no"}, "UsePAM no"),
    ],
)
def test_m1_ssh_sessions_lock_little_memory(verify, files, words):
    assert words in only(verify(files={**SESSION, **files}), "ssh_memlock")


def test_m1_under_slurm_its_daemons_limit_counts(verify):
    found = verify(files={**SESSION, "proc/9/comm": "slurmd", "proc/9/limits": SMALL}, **JOB_ENV)
    assert "8388608 bytes" in only(found, "slurmd_memlock")


def test_c1_a_container_without_devices_or_the_right_to_use_them(verify):
    assert "has no file in /dev/infiniband" in only(verify(files=CONTAINER), "rdma_devices_not_passed")
    probes = {"rdma": {"error": None, "device_files": True, "devices": {"mlx5_0": None, "mlx5_1": "not permitted"}}}
    found = verify(files={**CONTAINER, **DEVICES}, probes=probes, **RDMA)
    assert set(found) == {"container_memlock", "rdma_device_unusable"}
    assert found["rdma_device_unusable"] == "mlx5_1: not permitted"


@pytest.mark.parametrize("lost", ["etc/libibverbs.d/mlx5.driver", f"{LIB}/libibverbs/libmlx5-rdmav34.so"])
def test_c3_libibverbs_has_no_provider(verify, lost):
    probes = {"rdma": {"error": None, "device_files": True, "devices": {}}}
    found = verify(files={name: text for name, text in VERBS.items() if name != lost}, probes=probes, **RDMA)
    assert only(found, "verbs_provider_missing") == f"/{lost.replace('34', '*')} is missing, for mlx5_0, mlx5_1"


def test_c3_the_kernel_has_no_interface_for_libibverbs(verify):
    assert "infiniband_verbs" in only(verify(files={"sys/module/ib_core/initstate": "live"}), "uverbs_not_loaded")


def test_c4_a_container_gets_only_gdrcopys_library(step):
    planned = step("gdrcopy", files={".dockerenv": ""})
    assert (planned.inputs["packages"], [f.id for f in planned.findings]) == (["libgdrapi"], ["gdrcopy_needs_host"])


@pytest.mark.parametrize(
    ("path", "line", "entry"),
    [
        ("etc/nccl.conf", "NCCL_IB_GID_INDEX=3", "gids/3 is empty"),
        ("etc/environment", 'NVSHMEM_IB_GID_INDEX="1"', "gids/1 is fe80::ff:fe00:1 (RoCE v2)"),
    ],
)
def test_x1_one_gid_index_for_all_nodes(verify, step, path, line, entry):
    machine = with_ports(*[{"gid_index": 5}] * 2, machine=ROCE)
    evidence = only(verify(machine, {path: line}), "gid_index_wrong")
    assert evidence.startswith(f"/{path} has")
    assert f"{entry}; the routable one is 5" in evidence
    assert step("job_env", machine, job_env_gid_index=True).inputs["variables"]["NCCL_IB_GID_INDEX"] == "5"


def test_x2_the_fast_adapters_have_other_names_on_this_node(verify, step):
    machine = replace(H100_PAIR, ports=(*H100_PAIR.ports, Port("mlx5_3", "0000:70:00.0", rate_gbps=100)))
    assert step("job_env", machine).inputs["variables"]["NCCL_IB_HCA"] == "=mlx5_0:1,mlx5_1:1"
    found = verify(machine, {"etc/nccl.conf": "NCCL_IB_HCA==mlx5_0:1,mlx5_3:1"})
    assert only(found, "hca_list_wrong").endswith("which leaves out mlx5_1:1")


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
def test_a_healthy_machine_gives_no_finding(verify, kind):
    machine, files = HEALTHY[kind]
    assert verify(machine, {**VERBS, **files}, gpufabric_components="none" if kind == "amd" else "gpudirect") == {}


def test_what_auto_would_install_raises_no_alarm_until_it_is_installed(observe):
    facts = {"kernel.unenrolled_key": "mok.pub is not enrolled"}
    node = observe(replace(H100_PAIR, driver_params={}), facts=facts, gpufabric_components="auto")
    assert problems(plan_fleet({"node": node}, applying=False)["node"]) == {}
    node["observation"]["receipts"] = receipts(plan_fleet({"node": node})["node"])
    assert set(problems(plan_fleet({"node": node}, applying=False)["node"])) == {
        "ibgda_options_missing",
        "secure_boot_key",
    }


def test_only_the_wanted_lines_of_the_environment_become_facts(observe):
    node = observe(files={"etc/environment": "HF_TOKEN=secret\nNCCL_IB_HCA=mlx5"})
    assert node["observation"]["facts"]["host_health"]["variables"] == {
        "NCCL_IB_HCA": {"source": "/etc/environment", "value": "mlx5"}
    }


def test_what_could_not_be_read_is_no_finding(verify):
    garbled = link("mlx5_0", dict.fromkeys(("state", "phys_state", "lid", "rate"), "?"))
    assert verify(files=garbled, facts={"host_health": None, "python": None}) == {}
