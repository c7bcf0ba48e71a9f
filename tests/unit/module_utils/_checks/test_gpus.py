import re
from pathlib import Path

import pytest
from support.gpu_diagnosis import diagnose, evidence, with_gpu
from support.gpu_faults import (
    AMD,
    DEVICES,
    H100,
    OK,
    probe,
    read,
)

ROOT = Path(__file__).parents[4]


@pytest.mark.parametrize(("link", "finding"), [("nvswitch", "peer_access_missing"), ("pcie", "peer_access_partial")])
def test_only_some_pairs_have_peer_access(link, finding):
    assert evidence(diagnose(read(H100), probe(link, {**OK, "status": "no_access"}))) == {finding: "GPU 0->1"}


def test_mig_is_named_and_peer_access_is_not_blamed():
    assert evidence(diagnose(read(H100), probe(mig=True))) == {"mig_enabled": "GPU 0, GPU 1"}


def test_a_reload_of_systemd_would_take_gpus_from_containers():
    docker = dict.fromkeys(("/usr/bin/nvidia-container-runtime-hook", "/dev/nvidiactl"), "")
    docker["/sys/fs/cgroup/system.slice/docker-4f2a.scope/cgroup.procs"] = "90"
    assert list(evidence(diagnose(read(H100, docker)))) == ["docker_may_lose_gpus"]
    for cure in ("/dev/char/195:255", "/etc/cdi/nvidia.yaml"):
        assert evidence(diagnose(read(H100, {**docker, cure: ""}))) == {}
    on_nodes = [*ROOT.glob("roles/*/*/*.yml"), *ROOT.glob("plugins/module*/**/*.py")]
    assert on_nodes
    assert [path for path in on_nodes if re.search(r'daemon_reload:|"daemon-reload"', path.read_text())] == []


def test_an_old_compat_library_wins():
    [finding] = diagnose(read(H100), probe(code=803, library="/usr/local/cuda/compat/libcuda.so.1"))["findings"]
    assert (finding["id"], "compat library hides" in finding["remedy"]) == ("cuda_init_803", True)


def test_compat_libraries_on_gpus_that_do_not_support_them():
    assert list(evidence(diagnose(read(H100), probe(code=804)))) == ["cuda_init_804"]


def test_uncorrected_errors_of_an_amd_gpu():
    found = evidence(diagnose(read(with_gpu(AMD, 1, uncorrected_errors=2))))
    assert f"{DEVICES}/0000:2a:00.0/ras/umc_err_count shows 2" in found["gpu_ecc_uncorrected"]


@pytest.mark.parametrize(
    ("counters", "finding", "words"),
    [
        ({"row_remap": {"failed": True, "pending": True}}, "gpu_row_remap_failed", "a failed row remap"),
        ({"nvlinks": {"up": 17, "down": [3], "switch": True}}, "nvlink_links_down", "17 of 18 links up; down: 3"),
        ({"fabric": {"state": "in progress", "error": None, "clique": None}}, "nvlink_fabric_not_ready", "in progress"),
    ],
)
def test_what_nvml_counts_is_told_of_its_gpu(counters, finding, words):
    facts, unread = read(H100), dict.fromkeys(("uncorrected_errors", "row_remap", "nvlinks", "fabric"))
    facts["gpu_health"]["gpus"] = [{"index": 1, **unread, **counters}]
    [(found, line)] = evidence(diagnose(facts)).items()
    assert (found, line.startswith("GPU 1 (0000:2a:00.0)"), words in line) == (finding, True, True)
