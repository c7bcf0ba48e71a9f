import re
from dataclasses import replace

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot
from support.gpu_diagnosis import diagnose, evidence, hidden
from support.gpu_faults import (
    B200,
    CHANNEL,
    H100,
    IMEX,
    NVLSM,
    RAIL,
    SWITCHES,
    TRAY,
    manager_package,
    probe,
    read,
)


def test_no_fabric_manager():
    facts = read(H100, SWITCHES)
    host = diagnose(facts, probe(code=802))
    assert (list(evidence(host)), hidden(host)) == (["fabric_manager_not_running"], {"cuda_init_802"})
    assert evidence(diagnose(facts, probe())) == {}  # it may run outside this machine


def test_fabric_manager_of_another_build():
    host = diagnose(read(H100, {**SWITCHES, **manager_package("580.178.06")}), probe(code=802))
    assert (host["status"], list(evidence(host))) == ("failed", ["fabric_manager_mismatch"])
    assert re.search("580.178.06.*580.178.04", evidence(host)["fabric_manager_mismatch"])


@pytest.mark.parametrize("missing", NVLSM)
def test_a_b200_board_lacks_nvlsm_or_ib_umad(missing):
    host = diagnose(read(replace(B200, ports=B200.ports + RAIL.ports), {**NVLSM, missing: None}), probe(code=802))
    assert evidence(host) == {"fabric_manager_needs_nvlsm": f"{missing} is missing"}


def test_no_imex_channel_or_one_of_an_old_major(monkeypatch):
    assert list(evidence(diagnose(read(TRAY, {**IMEX, CHANNEL: None})))) == ["imex_channel_missing"]
    assert evidence(diagnose(read(TRAY, {**IMEX, CHANNEL: None, "/proc/9/comm": "slurmd"}))) == {}
    assert Sysroot().device_major("/dev/null") == 1
    monkeypatch.setattr(Sysroot, "device_major", lambda _root, _path: 235)
    assert "channel0 has major 235" in evidence(diagnose(read(TRAY, IMEX)))["imex_channel_missing"]
