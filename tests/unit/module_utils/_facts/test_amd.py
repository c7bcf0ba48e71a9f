import os
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.driver_findings import judge_hip
from ansible_collections.gpufabric.stack.plugins.module_utils._checks.preflight import _device_access
from ansible_collections.gpufabric.stack.plugins.module_utils._facts import device_access
from support.facts import collect
from support.lab.machines import MI300X_PAIR, MI355X_PAIR

NODES = "sys/class/kfd/kfd/topology/nodes"


@pytest.mark.parametrize(("link", "peers"), [("xgmi", [[1], [0]]), ("pcie", [[], []])])
def test_links(tree, link, peers):
    facts = collect(sysroot=str(tree(replace(MI355X_PAIR, interconnect=link, ports=()))))
    assert [card["xgmi"] for card in facts["amd"]["cards"]] == peers
    assert {gpu["arch"] for gpu in facts["gpus"]} == {"gfx950"}


def test_a_partitioned_card(tree, put):
    root = tree(replace(MI300X_PAIR, ports=()))
    second = (root / NODES / "2/properties").read_text().replace("minor 128", "minor 140")
    files = {
        f"{NODES}/10/properties": second,
        f"{NODES}/10/io_links/0/properties": "type 11\nnode_to 2\n",
        "sys/bus/pci/devices/0000:18:00.0/current_compute_partition": "DPX\n",
    }
    assert collect(sysroot=str(put(root, files)))["amd"]["cards"][0] == {
        "index": 0,
        "partitions": 2,
        "compute_partition": "DPX",
        "memory_partition": "NPS1",
        "xgmi": [1],
        "render_nodes": ["/dev/dri/renderD128", "/dev/dri/renderD140"],
    }


@pytest.mark.parametrize(
    ("uid", "groups", "mode", "allowed"),
    [
        (0, set(), 0o000, True),
        (7, {44}, 0o660, False),
        (7, {44, 110}, 0o660, True),
        (7, {110}, 0o646, False),
        (7, set(), 0o666, True),
        (5, set(), 0o600, True),
    ],
)
def test_may_open(uid, groups, mode, allowed):
    assert device_access.may_open(uid, groups, owner=5, group=110, mode=mode) is allowed


@pytest.mark.parametrize(("python", "uid"), [({"uid": 1001}, 1001), ({"uid": 0}, 1000), (None, 1000)])
def test_the_jobs_user(monkeypatch, python, uid):
    monkeypatch.setenv("SUDO_UID", "1000")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert device_access.job_user(python) == uid


def test_a_closed_device_is_named_with_its_group(tmp_path):
    kfd = tmp_path / "kfd"
    kfd.touch(0o600)
    access = device_access.read_access(54321, [str(kfd), str(tmp_path / "gone")])
    assert access["missing"] == [str(tmp_path / "gone")]
    [warning] = _device_access({"amd": {"access": access}})
    assert warning.evidence == f"{kfd}: group {kfd.stat().st_gid}, mode 0600"
    driver = {"status": "failed", "detail": "hipInit", "denied": warning.evidence}
    [error] = judge_hip({"driver": driver, "visible_devices": None})
    assert (error.id, error.evidence) == ("gpu_permission_denied", f"hipInit; {warning.evidence}")


@pytest.mark.parametrize(
    ("files", "busy"),
    [
        ({"vram_1002": "0", "vram_1003": "0", "pasid": "32769"}, False),
        ({"vram_1002": "0", "vram_1003": "4096"}, True),
        ({"vram_1002": "0", "queues/0/gpuid": "1002"}, True),
        ({"vram_1002": "?"}, True),
        ({"pasid": "32769"}, True),
    ],
    ids=["a monitor", "memory", "a queue", "unreadable", "a kernel that does not tell"],
)
def test_a_process_that_has_only_opened_kfd_is_no_job(tree, files, busy):
    process = {f"sys/devices/virtual/kfd/kfd/proc/77/{name}": text for name, text in files.items()}
    assert collect(sysroot=str(tree(MI300X_PAIR, process)))["busy"]["state"] is busy
