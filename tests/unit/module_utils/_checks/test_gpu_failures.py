"""Known failures of GPUs, their driver, PCIe and NVLink. tests/integration/test_diagnosis.py has those of NVML."""

import copy
import itertools
import os
import re
import struct
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base import guard
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from ansible_collections.gpufabric.stack.plugins.module_utils._components.aiter.jit import JitFolder
from ansible_collections.gpufabric.stack.plugins.module_utils._facts import collect as collect_module
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.device_access import read_access
from support.gpu_diagnosis import LiveTree, diagnose, diagnose_fleet, evidence, hidden, host_tree, with_gpu
from support.lab import machines
from support.lab.machine import Gpu, Port

ROOT = Path(__file__).parents[4]
H100 = replace(machines.H100_PAIR, ports=())
RAIL = replace(H100, ports=machines.H100_PAIR.ports[:1])
B200 = replace(machines.B200_PAIR, ports=machines.B200.ports[-1:])
TRAY = replace(H100, gpus=machines.GB200.gpus[:2])
AMD = replace(machines.MI300X_PAIR, ports=())

DEVICES = "/sys/bus/pci/devices"
ROOT_PORT = "/sys/devices/pci0000:15/0000:15:01.0"  # above GPU 0
SWITCH = f"{ROOT_PORT}/0000:16:00.0"
GPU_PORT = f"{SWITCH}/0000:17:02.0"
SWITCHES = {"/proc/driver/nvidia-nvswitch/devices/0000:07:00.0/information": ""}
MANAGER = {"/proc/70/comm": "nv-fabricmanage"}
NVLSM = {"/opt/nvidia/nvlsm/sbin/nvlsm": "", "/sys/class/infiniband_mad/abi_version": "5"}
GUEST = {"/proc/cpuinfo": "processor\t: 0\nflags\t\t: fpu hypervisor lahf_lm\n"}
TRANSLATED = {f"{DEVICES}/0000:18:00.0/iommu_group/type": "DMA-FQ"}
NODES, CHANNEL = "/etc/nvidia-imex/nodes_config.cfg", "/dev/nvidia-caps-imex-channels/channel0"
IMEX = {
    "/proc/71/comm": "nvidia-imex",
    "/proc/devices": "Character devices:\n195 nvidia\n234 nvidia-caps-imex-channels\n",
    NODES: "# rack 1\n192.0.2.1\n192.0.2.2\n",
    CHANNEL: "",
}
OK = {"status": "ok", "detail": None}
DROPPED = {"status": "dropped", "detail": "the pattern did not arrive"}


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The facts of a machine. nvml is what NVML answers."""
    numbers = itertools.count()
    monkeypatch.setattr(guard, "isolated", lambda function, timeout: function())  # forking is most of the time

    def facts(machine, files=None, nvml=None, links=None):
        root = host_tree(tmp_path / str(next(numbers)), machine, files)
        for name, target in (links or {}).items():
            (root / name).symlink_to(target)
        monkeypatch.setattr(collect_module, "read_nvidia", lambda *_, **__: nvml)
        return collect_module.collect(sysroot=LiveTree(root) if nvml else str(root))

    return facts


def probe(link="nvswitch", pair=OK, code=0, library="/usr/lib/libcuda.so.1", mig=False, **top):
    """What the peer probe returns for two GPUs."""
    pairs = [{"source": 0, "target": 1, "link": link, "can_access": pair["status"] != "no_access", **pair}]
    started = {"status": "failed", "detail": f"error {code}"} if code else OK
    return {
        **dict.fromkeys(("inventory_error", "visible_devices", "compat")),
        **{"require": "auto", "move_data": True, "unreachable": [], "ipc": OK},
        "driver": {**started, "code": code, "library": library, "version": "13.0"},
        "gpus": [{"index": index, "mig": mig, "visible": True, **OK} for index in range(2)],
        "pairs": [] if code or mig else pairs,
        **top,
    }


def acs(control):
    """A port's configuration space, in which ACS follows another capability."""
    capabilities = struct.pack("<I60xIHH", 0x140 << 20 | 0x10001, 0x1000D, 0x5F, control)
    return (bytes(0x100) + capabilities).ljust(4096, b"\0")


def manager_package(version):
    stanza = "Package: nvidia-fabricmanager{}\nStatus: hold ok installed\nArchitecture: amd64\nVersion: {}-1\n\n"
    return {"/var/lib/dpkg/status": stanza.format("-dev-580", "1.0") + stanza.format("-580", version)}


def aiter(jit=None):
    return {"aiter": {"installed": {"folder": "/src/aiter", "genuine": True}, "jit": jit or {}}}


def test_d2_libraries_upgraded_under_the_loaded_module(read):
    error = {"kind": "mismatch", "message": "Driver/library version mismatch"}
    nvml = {"error": error, "driver_version": None, "cuda": None, "gpus": [], "unreachable": []}
    library = "libnvidia-ml.so.580.178.06"
    facts = read(H100, {f"/usr/lib64/{library}": ""}, nvml, {"usr/lib64/libnvidia-ml.so.1": library})
    host = diagnose(facts, probe(code=803))
    assert (list(evidence(host)), hidden(host)) == (["driver_mismatch"], {"cuda_init_803"})
    assert "has 580.178.04, libnvidia-ml.so.1 is 580.178.06" in evidence(host)["driver_mismatch"]


def test_d3_a_new_driver_is_read_without_its_banner_and_an_unread_version_is_not_zero(read):
    toolkit = {"/usr/local/cuda/bin/nvcc": "", "/usr/local/cuda/include/cuda.h": "#define CUDA_VERSION 13000"}
    facts = read(replace(H100, driver_version="610.57.04"), toolkit)
    assert (facts["driver"]["version"], facts["driver"]["cuda"]) == ("610.57.04", None)
    assert evidence(diagnose(facts)) == {}
    facts["driver"]["cuda"] = "12.8"
    assert list(evidence(diagnose(facts))) == ["driver_too_old"]


def test_d4_a_gpu_fell_off_the_bus(read):
    [finding] = diagnose(read(with_gpu(H100, 1, lost=True)))["findings"]
    assert (finding["id"], finding["summary"][-12:]) == ("gpu_lost", "0000:2a:00.0")


def test_f1_no_fabric_manager(read):
    facts = read(H100, SWITCHES)
    host = diagnose(facts, probe(code=802))
    assert (list(evidence(host)), hidden(host)) == (["fabric_manager_not_running"], {"cuda_init_802"})
    assert evidence(diagnose(facts, probe())) == {}  # it may run outside this machine


def test_f2_fabric_manager_of_another_build(read):
    host = diagnose(read(H100, {**SWITCHES, **manager_package("580.178.06")}), probe(code=802))
    assert (host["status"], list(evidence(host))) == ("failed", ["fabric_manager_mismatch"])
    assert re.search("580.178.06.*580.178.04", evidence(host)["fabric_manager_mismatch"])


@pytest.mark.parametrize("missing", NVLSM)
def test_f3_a_b200_board_lacks_nvlsm_or_ib_umad(read, missing):
    host = diagnose(read(replace(B200, ports=B200.ports + RAIL.ports), {**NVLSM, missing: None}), probe(code=802))
    assert evidence(host) == {"fabric_manager_needs_nvlsm": f"{missing} is missing"}


def test_f4_no_imex_channel_or_one_of_an_old_major(read, monkeypatch):
    assert list(evidence(diagnose(read(TRAY, {**IMEX, CHANNEL: None})))) == ["imex_channel_missing"]
    assert evidence(diagnose(read(TRAY, {**IMEX, CHANNEL: None, "/proc/9/comm": "slurmd"}))) == {}
    assert Sysroot().device_major("/dev/null") == 1
    monkeypatch.setattr(Sysroot, "device_major", lambda _root, _path: 235)
    assert "channel0 has major 235" in evidence(diagnose(read(TRAY, IMEX)))["imex_channel_missing"]


def test_a1_acs_redirects_at_the_switch_of_a_gpu_and_its_nic(read):
    facts = read(RAIL, {f"{GPU_PORT}/config": acs(0x1D)})
    line = f"{DEVICES}/0000:17:02.0/config: ACS control is 0x001d (ReqRedir+ CmpltRedir+)"
    assert evidence(diagnose(facts)) == {"pcie_acs_redirect": line}
    assert evidence(diagnose(facts, probe("pcie", DROPPED))) == {"pcie_peer_blocked": line}
    assert set(evidence(diagnose(facts, probe("nvswitch", DROPPED)))) == {"peer_writes_dropped", "pcie_acs_redirect"}


def test_acs_is_unknown_without_root(read):
    facts = read(RAIL, {f"{GPU_PORT}/config": acs(0x1D)[:64]})
    assert ({port["control"] for port in facts["gpu_health"]["pcie"]["acs"]}, evidence(diagnose(facts))) == ({None}, {})
    assert "only root" in facts["unknown"]["gpu_health.pcie.acs"]


def test_a2_a_translating_iommu_drops_peer_writes(read):
    facts = read(H100, TRANSLATED)
    host = diagnose(facts, probe("pcie", DROPPED))
    assert evidence(host) == {"pcie_peer_blocked": f"GPU 0: {next(iter(TRANSLATED))} is DMA-FQ"}
    assert hidden(host) == {"peer_writes_dropped", "iommu_translates"}
    assert evidence(diagnose(facts, probe("pcie"))) == {}


@pytest.mark.parametrize(("link", "finding"), [("nvswitch", "peer_access_missing"), ("pcie", "peer_access_partial")])
def test_a3_only_some_pairs_have_peer_access(read, link, finding):
    assert evidence(diagnose(read(H100), probe(link, {**OK, "status": "no_access"}))) == {finding: "GPU 0->1"}


def test_g1_mig_is_named_and_peer_access_is_not_blamed(read):
    assert evidence(diagnose(read(H100), probe(mig=True))) == {"mig_enabled": "GPU 0, GPU 1"}


def test_c2_a_reload_of_systemd_would_take_gpus_from_containers(read):
    docker = dict.fromkeys(("/usr/bin/nvidia-container-runtime-hook", "/dev/nvidiactl"), "")
    docker["/sys/fs/cgroup/system.slice/docker-4f2a.scope/cgroup.procs"] = "90"
    assert list(evidence(diagnose(read(H100, docker)))) == ["docker_may_lose_gpus"]
    for cure in ("/dev/char/195:255", "/etc/cdi/nvidia.yaml"):
        assert evidence(diagnose(read(H100, {**docker, cure: ""}))) == {}
    on_nodes = [*ROOT.glob("roles/*/*/*.yml"), *ROOT.glob("plugins/module*/**/*.py")]
    assert on_nodes
    assert [path for path in on_nodes if re.search(r'daemon_reload:|"daemon-reload"', path.read_text())] == []


def test_p1_an_old_compat_library_wins(read):
    [finding] = diagnose(read(H100), probe(code=803, library="/usr/local/cuda/compat/libcuda.so.1"))["findings"]
    assert (finding["id"], "compat library hides" in finding["remedy"]) == ("cuda_init_803", True)


def test_p2_compat_libraries_on_gpus_that_do_not_support_them(read):
    assert list(evidence(diagnose(read(H100), probe(code=804)))) == ["cuda_init_804"]


def test_r1_an_arch_that_aiter_does_not_know(read):
    facts = read(replace(AMD, gpus=(Gpu("AMD Instinct MI100", "gfx908", "0000:18:00.0"),)))
    assert "gfx908" in evidence(diagnose(facts, seen=aiter()))["aiter_arch_unknown"]
    assert evidence(diagnose(facts)) == {}


def test_r2_a_killed_build_left_its_locks(read, tmp_path, monkeypatch):
    monkeypatch.setattr(JitFolder, "_others_may_use_it", lambda _folder: False)
    monkeypatch.setattr(JitFolder, "_processes", lambda _folder: [])
    (tmp_path / "jit/build").mkdir(parents=True)
    (tmp_path / "jit/build/lock_module_moe").touch()
    seen = aiter({"/jit": JitFolder(str(tmp_path / "jit"), str(tmp_path)).describe()})
    assert "/jit/build/lock_module_moe" in evidence(diagnose(read(AMD), seen=seen))["aiter_locks_stale"]


def test_r3_hip_ipc_fails_and_the_iommu_translates(read):
    failed = {"status": "failed", "detail": "it works with HSA_ENABLE_IPC_MODE_LEGACY=0"}
    host = diagnose(read(AMD, TRANSLATED), probe("xgmi", platform="rocm", ipc=failed))
    assert list(evidence(host)) == ["hip_ipc_failed", "iommu_translates"]


def test_r4_the_user_is_not_in_the_group_of_the_device(read, tmp_path):
    facts, device = read(AMD), tmp_path / "kfd"
    device.touch(0o660)
    facts["amd"]["access"] = read_access(os.getuid() + 54321, [str(device)])
    assert f"group {device.stat().st_gid}" in evidence(diagnose(facts))["gpu_permission_denied"]


@pytest.mark.parametrize(
    ("machine", "files", "name", "pci"),
    [
        (with_gpu(H100, 1, pcie_width=8), {}, "GPU 1", "0000:2a:00.0"),
        (with_gpu(H100, 1, pcie_width=8), GUEST, "GPU 1", "0000:2a:00.0"),
        (replace(H100, ports=(replace(RAIL.ports[0], pcie_width=8),)), {}, "mlx5_0", "0000:19:00.0"),
        (H100, {f"{SWITCH}/current_link_width": "8"}, "GPU 0", "0000:16:00.0"),
    ],
)
def test_a_narrow_pcie_link(read, machine, files, name, pci):
    line = f"{name}: {DEVICES}/{pci}/current_link_width is 8, not 16"
    assert evidence(diagnose(read(machine, files))) == {"pcie_link_narrow": line}


def test_uncorrected_errors_of_an_amd_gpu(read):
    found = evidence(diagnose(read(with_gpu(AMD, 1, uncorrected_errors=2))))
    assert f"{DEVICES}/0000:2a:00.0/ras/umc_err_count shows 2" in found["gpu_ecc_uncorrected"]


def test_imex_is_stopped_unless_a_scheduler_starts_it_for_jobs(read):
    stopped = {**IMEX, "/proc/71/comm": None}
    assert list(evidence(diagnose(read(TRAY, stopped)))) == ["imex_not_running"]
    assert evidence(diagnose(read(TRAY, {**stopped, "/proc/9/comm": "kubelet"}))) == {}


def test_the_imex_peer_list_is_where_the_configuration_says(read):
    files = {"/etc/nvidia-imex/config.cfg": "IMEX_NODE_CONFIG_FILE=/srv/trays", "/srv/trays": "192.0.2.7"}
    assert read(TRAY, {**IMEX, **files})["gpu_health"]["imex"]["nodes"] == ["192.0.2.7"]


@pytest.mark.parametrize(
    ("listed", "clique", "finding", "words"),
    [
        ("abc", "one", None, ""),
        ("ac", "one", "imex_peers_differ", "lacks b"),
        ("cba", "one", "imex_peers_differ", "another order"),
        ("abcx", "one", "imex_peers_differ", "has"),
        ("abc", "stray", "nvlink_clique_differs", "clique is stray"),
        ("xyz", "one", "nvlink_clique_differs", "have two"),
    ],
)
def test_the_odd_tray_of_two_racks_is_named_and_no_other(read, listed, clique, finding, words):
    healthy = read(TRAY, IMEX)

    def tray(nodes, clique):
        facts, fabric = copy.deepcopy(healthy), {"state": "completed", "error": None, "clique": clique}
        unread = dict.fromkeys(("nvlinks", "row_remap", "uncorrected_errors"))
        facts["gpu_health"]["gpus"] = [{"index": index, "fabric": fabric, **unread} for index in range(2)]
        facts["gpu_health"]["imex"]["nodes"] = list(nodes)
        return facts

    racks = {**dict.fromkeys("ab", tray("abc", "one")), **dict.fromkeys("xyz", tray("xyz", "two"))}
    hosts = diagnose_fleet({**racks, "c": tray(listed, clique)})
    found = {(name, *item) for name, host in hosts.items() for item in evidence(host).items()}
    assert [(name, check, words in text) for name, check, text in found] == ([("c", finding, True)] if finding else [])


HEALTHY = {
    "nvswitch": (RAIL, {**SWITCHES, **MANAGER, **manager_package("580.178.04"), **TRANSLATED}),
    "b200": (replace(B200, ports=B200.ports + RAIL.ports), {**MANAGER, **NVLSM}),
    "pcie only, with an unused fabric manager": (replace(H100, interconnect="pcie"), manager_package("1.0")),
    "a narrow slot": (with_gpu(H100, 0, pcie_width=8), {f"{GPU_PORT}/max_link_width": "8"}),
    "a narrow spare nic": (
        replace(RAIL, ports=(*RAIL.ports, Port("s", "0000:70:00.0", active=False, pcie_width=1))),
        {},
    ),
    "acs that diverts nothing": (RAIL, {f"{GPU_PORT}/config": acs(0x1), f"{ROOT_PORT}/config": acs(0x1D)}),
    "acs above a lone gpu": (H100, {f"{GPU_PORT}/config": acs(0x1D)}),
    "gb200": (with_gpu(TRAY, 0, pcie_width=1), IMEX),
    "gb200 without imex": (TRAY, {"/proc/devices": IMEX["/proc/devices"]}),
    "a guest": (RAIL, {**GUEST, f"{GPU_PORT}/config": acs(0x1D), f"{SWITCH}/current_link_width": "1"}),
    "a guest with one narrow gpu": (with_gpu(machines.SINGLE_H200, 0, pcie_width=8), GUEST),
    "a container": (H100, {**SWITCHES, **manager_package("1.0"), "/.dockerenv": ""}),
    "a container on a tray": (TRAY, {**IMEX, "/proc/71/comm": None, "/.dockerenv": ""}),
    "hidden processes": (H100, {**SWITCHES, "/proc/1/comm": None}),
    "amd": (AMD, dict.fromkeys(TRANSLATED, "identity")),
    "an amd guest": (AMD, {**GUEST, **TRANSLATED}),
}


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_machine_has_no_finding(read, kind):
    facts = read(*HEALTHY[kind])
    assert facts["gpu_health"]
    assert evidence(diagnose(facts)) == {}
